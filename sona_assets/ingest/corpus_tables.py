"""Build the tables `speeches` and `sentences`, and select the sentences that models are trained on."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from sona_assets.errors import SonaError
from sona_assets.ingest.batch_readers import LabelledRow, canonicalise_labels, make_label_key
from sona_assets.ingest.known_addresses import is_south_african
from sona_assets.runtime import log_progress
from sona_assets.storage.catalog import Catalog
from sona_assets.text.normalization import make_duplicate_key, normalise_for_model
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS
from sona_assets.text.segmentation.sentences import split_stored_speech

_MIN_SENTENCE_WORDS = 4

_SENTENCE_COLUMNS = ["speaker", "text", "kind", "group_id", "said_on", "source_row_id"]


def build_speeches_table(catalog: Catalog, aliases: Mapping[str, str]) -> pd.DataFrame:
    """Return one row per document of `catalog`.

    `text` is a speech's text, or a batch's rows as JSON. `corpus` is a kind in corpora.csv.
    """
    documents = catalog.sorted_documents
    is_imported = catalog.kind == "imported"
    names = canonicalise_labels((document.speaker for document in documents if document.speaker), aliases)
    return pd.DataFrame(documents, dtype=object).assign(
        speaker=[document.speaker and names[document.speaker] for document in documents],
        full_name=[document.name for document in documents],
        text=list(map(catalog.read_content, documents)),
        first_id=[document.first_id or document.speech_id for document in documents],
        earlier_texts=[[] if is_imported else catalog.read_earlier_editions(item) for item in documents],
        sequence=range(1, len(documents) + 1),
        corpus="speeches" if catalog.kind == "sona" and not is_south_african(catalog) else catalog.kind,
    )


def build_sentences_table(
    speeches: pd.DataFrame,
    aliases: Mapping[str, str],
    speakers: list[str],
    include_single_speech_speakers: bool,
) -> pd.DataFrame:
    documents = log_progress(list(speeches.itertuples()), "speeches split")
    table = pd.concat(map(_split_document, documents), ignore_index=True)
    if is_imported := speeches.corpus.iloc[0] == "imported":
        table["speaker"] = table.speaker.map(canonicalise_labels(table.speaker, aliases))
        group_names = canonicalise_labels(table.group_id.dropna(), {})
        table["group_id"] = pd.Series(list(map(group_names.get, table.group_id)), dtype=object)
    quarantine_reasons = speeches.dropna(subset="held_because").set_index("speech_id").held_because.to_dict()
    allow_single_speech = is_imported or include_single_speech_speakers
    excluded_speakers = _find_excluded_speakers(table, quarantine_reasons, speakers, allow_single_speech)
    min_words = 1 if is_imported else _MIN_SENTENCE_WORDS
    return _mark_modelled_sentences(table, quarantine_reasons, excluded_speakers, min_words)


def _mark_modelled_sentences(
    sentences: pd.DataFrame,
    quarantine_reasons: dict[str, str],
    excluded_speakers: dict[str, str],
    min_words: int,
) -> pd.DataFrame:
    """Return `sentences` with `is_prose`, `is_modelled`, `excluded_because` and `repeat_of`.

    `quarantine_reasons` maps speech IDs to reasons, and `excluded_speakers` maps speakers to reasons.
    """
    first_ids: dict[str, str] = {}
    modelled_keys: set[str] = set()
    reasons = []
    original_ids = []
    columns = sentences[["sentence_id", "speech_id", "speaker", "kind", "text"]]
    for sentence_id, speech_id, speaker, kind, text in columns.to_numpy():
        model_text = normalise_for_model(text)
        key = make_duplicate_key(model_text)
        reason = None
        if kind not in PROSE_KINDS:
            reason = kind.replace("_", " ")
        elif speech_id in quarantine_reasons:
            reason = f"speech held: {quarantine_reasons[speech_id]}"
        elif len(model_text.split()) < min_words:
            reason = f"under {min_words} words" if model_text else "no words"
        elif speaker in excluded_speakers:
            reason = excluded_speakers[speaker]
        elif key in modelled_keys:
            reason = "repeat"
        else:
            modelled_keys.add(key)
        reasons.append(reason)
        original_ids.append(first_ids.get(key))
        first_ids.setdefault(key, sentence_id)
    return sentences.assign(
        is_prose=sentences.kind.isin(PROSE_KINDS),
        is_modelled=[reason is None for reason in reasons],
        excluded_because=reasons,
        repeat_of=original_ids,
    )


def _split_document(speech: Any) -> pd.DataFrame:
    if speech.corpus == "imported":
        batch = (LabelledRow(*row) for row in json.loads(speech.text))
        rows = [
            (row.label, row.text, "body", row.group or row.source_row_id, row.date, row.source_row_id)
            for row in batch
        ]
    else:
        rows = [
            (speech.speaker, row.text, row.kind, speech.speech_id, str(speech.delivered_on), None)
            for row in split_stored_speech(speech.text, speech.full_name)
        ]
    positions = range(1, len(rows) + 1)
    return pd.DataFrame(rows, columns=_SENTENCE_COLUMNS, dtype=object).assign(
        sentence_id=[f"{speech.speech_id}:{position:04}" for position in positions],
        speech_id=speech.speech_id,
        position=positions,
    )


def _find_excluded_speakers(
    table: pd.DataFrame, quarantine_reasons: dict[str, str], speakers: list[str], allow_single_speech: bool
) -> dict[str, str]:
    speech_counts = Counter[str]()
    for row in table.drop_duplicates(["speaker", "speech_id"]).itertuples():
        speech_counts[row.speaker] += row.speech_id not in quarantine_reasons
    if selected_keys := set(map(make_label_key, speakers)):
        if selected_keys - set(map(make_label_key, speech_counts)):
            names = ", ".join(speech_counts)
            raise SonaError(f"The setting 'speakers' has an unknown speaker. Choose from: {names}.")
        excluded_names = [
            speaker for speaker in speech_counts if make_label_key(speaker) not in selected_keys
        ]
        return dict.fromkeys(excluded_names, "speaker not chosen")
    if allow_single_speech:
        return {}
    return {speaker: "speaker has one speech" for speaker, count in speech_counts.items() if count == 1}

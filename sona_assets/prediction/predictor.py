"""Speaker prediction for sentences and passages, shared by `sona predict`, the web app and Python."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sona_assets.errors import SonaError
from sona_assets.formats.writers import ColumnarRows
from sona_assets.modelling.features.ngrams import RowIndices, split_by_count
from sona_assets.modelling.inference.abstention import check_vocabulary_coverage
from sona_assets.modelling.inference.calibration import compute_clipped_log, softmax
from sona_assets.modelling.inference.champion import Champion, load_champion
from sona_assets.modelling.inference.reason_codes import (
    ANOTHER_LANGUAGE,
    REPORTED_SPEECH,
    SAID_BY_ANOTHER,
    TOO_CLOSE,
    UNLIKE_ANY_SPEAKER,
)
from sona_assets.prediction.batching import BatchScorer, batch_texts, validate_text
from sona_assets.prediction.nearest import find_nearest_sentences
from sona_assets.prediction.scoring import compute_probabilities, find_abstention_reasons
from sona_assets.prediction.word_evidence import (
    WordWeights,
    compute_passage_weights,
    compute_word_weights,
    select_top_words,
)
from sona_assets.storage.home import Home
from sona_assets.text.normalization import (
    normalise_for_model,
    normalise_for_quotation,
)
from sona_assets.text.tokenization import Tokens, tokenise_texts

# The number of rows that the table of segments can show on one screen.
_MAX_SEGMENTS = 20
# The passage length on which `within_passage_correlation` is calibrated.
_SEGMENT_SENTENCES = 10
# A short passage gets shorter segments, so that it still has about this many.
_MIN_SEGMENTS = 4
# From this probability up, "too close" would misdescribe a passage that fails verification.
_CLEAR_WINNER_PROBABILITY = 0.8
_MAX_EXPLAINED_TEXTS = 20


class Prediction(dict[str, Any]):
    """One prediction, as the CLI and the API return it: a dict whose keys are also attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Predictor:
    def __init__(self, champion: Champion, home: Home | None = None) -> None:
        """Serve `champion`. The `nearest` sentences come from the search index of `home`."""
        self._champion = champion
        self._home = home
        self._batch_scorer = BatchScorer(champion)
        self._calibration = champion.spec.calibration
        self.speakers = champion.speakers
        self._speaker_array = np.array(champion.speakers, object)
        self.can_be_confident = self._calibration.threshold <= 1
        self.experiment_id = champion.spec.experiment_id

    @classmethod
    def load(cls, home: str | os.PathLike[str] | None = None) -> Predictor:
        resolved_home = Home(home)
        return cls(load_champion(resolved_home), resolved_home)

    def predict(self, texts: str | Iterable[str], explain: bool | None = None) -> list[Prediction]:
        """Return one prediction per text. `explain` adds evidence, by default for up to 20 `texts`."""
        return list(chain.from_iterable(self.stream([texts] if isinstance(texts, str) else texts, explain)))

    def stream(self, texts: Iterable[str], explain: bool | None = None) -> Iterator[Sequence[Prediction]]:
        """Yield the results of `predict` in batches, so that memory use is bounded for any `texts`."""
        texts = iter(texts)
        first_texts = list(islice(texts, _MAX_EXPLAINED_TEXTS + 1))
        if not first_texts:
            raise SonaError("There is no text to attribute.")
        explain = len(first_texts) <= _MAX_EXPLAINED_TEXTS if explain is None else explain
        for batch in batch_texts(chain(first_texts, texts), self._batch_scorer.process_count):
            if explain:
                yield [self._predict_with_evidence(text) for text in batch]
            else:
                for part, scores in self._batch_scorer.score_batch(batch):
                    yield self._build_predictions(part, *scores)

    def predict_passage(self, text: str) -> Prediction:
        """Return one prediction for `text`, with a prediction per segment in its field `stretches`."""
        # Slow to import, and only passages need them.
        from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS
        from sona_assets.text.segmentation.sentences import split_speech

        rows = split_speech(validate_text(text, 1))
        sentences = [row.text for row in rows if row.kind in PROSE_KINDS] or [text]
        tokens = tokenise_texts([normalise_for_model(sentence) for sentence in sentences])
        parts = _split_passage(len(sentences))
        texts = [text, *(" ".join(sentences[row] for row in part) for part in parts[1:])]
        sentence_probabilities = compute_probabilities(self._champion, tokens)
        probabilities, reasons = _score_passage(self._champion, tokens, sentence_probabilities, parts)
        prediction, *segments = self._build_predictions(texts, probabilities, reasons)

        ranking = np.argsort(
            -sentence_probabilities[:, self.speakers.index(prediction.speaker)], kind="stable"
        )
        ranked_texts = [tokens.texts[row] for row in ranking]
        weights = compute_passage_weights(self._champion, ranked_texts if _has_words(prediction) else [])
        self._add_evidence(prediction, "\n".join(normalise_for_quotation(row.text) for row in rows), weights)
        prediction["stretches"] = [
            segment | {"first_sentence": int(part[0]) + 1, "last_sentence": int(part[-1]) + 1}
            for segment, part in zip(segments, parts[1:], strict=True)
        ]
        for segment in prediction["stretches"]:
            _abstain_if_contradicted(segment, prediction)
        propagate_abstention(prediction)
        return prediction

    def _build_predictions(
        self, texts: list[str], probabilities: NDArray, reasons: NDArray
    ) -> Sequence[Prediction]:
        is_below_threshold = probabilities.max(axis=1) < self._calibration.threshold
        reasons = np.where(is_below_threshold & ~reasons.astype(bool), TOO_CLOSE, reasons)
        rounded = probabilities.round(6)
        columns: dict[str, Sequence[Any]] = {
            "text": texts,
            "speaker": self._speaker_array[probabilities.argmax(axis=1)].tolist(),
            "confidence": rounded.max(axis=1).tolist(),
            "probabilities": ColumnarRows(dict(zip(self.speakers, rounded.T.tolist(), strict=True))),
            "is_confident": (~reasons.astype(bool)).tolist(),
            "doubt": reasons.tolist(),
        }
        return ColumnarRows(columns, Prediction)

    def _predict_with_evidence(self, text: str) -> Prediction:
        tokens = tokenise_texts([normalise_for_model(text)])
        probabilities, weights = compute_word_weights(self._champion, tokens)
        reasons = find_abstention_reasons(self._champion, tokens, probabilities)
        (prediction,) = self._build_predictions([text], probabilities, reasons)
        self._add_evidence(prediction, normalise_for_quotation(text), [weights])
        return prediction

    def _add_evidence(self, prediction: Prediction, text: str, weights: list[WordWeights]) -> None:
        matches = self._champion.sentence_lookup.check_text(text)
        _abstain_if_contradicted(prediction, matches)
        matches |= find_nearest_sentences(self._home, text)
        if matches["is_report"] and not matches["record"] and prediction.doubt in (None, TOO_CLOSE):
            prediction |= {"is_confident": False, "doubt": REPORTED_SPEECH}
        top_words = select_top_words(weights, self.speakers.index(prediction.speaker))
        prediction["words"] = top_words if _has_words(prediction) else []
        prediction |= matches


def _has_words(prediction: Prediction) -> bool:
    """Return whether the words that drove `prediction` are worth showing."""
    return prediction.doubt in (None, TOO_CLOSE)


def _split_passage(sentence_count: int) -> list[RowIndices]:
    """Return the sentence indices of the whole passage, followed by those of each segment."""
    segment_size = max(
        min(_SEGMENT_SENTENCES, sentence_count // _MIN_SEGMENTS), math.ceil(sentence_count / _MAX_SEGMENTS)
    )
    rows = np.arange(sentence_count)
    return [rows, *split_by_count(rows, segment_size)]


def _score_passage(
    champion: Champion, tokens: Tokens, sentence_probabilities: NDArray, parts: list[RowIndices]
) -> tuple[NDArray[np.float64], NDArray]:
    """Return the probabilities of each of `parts`, and its abstention reason or None.

    The caller applies the probability threshold.
    """
    calibration = champion.spec.calibration
    sentence_reasons = check_vocabulary_coverage(tokens, champion.vocabulary)
    is_usable = ~sentence_reasons.astype(bool)
    usable_parts = [_filter_rows(part, is_usable) for part in parts]
    sentence_counts = np.array([len(part) for part in usable_parts])
    log_prior = np.array(calibration.log_prior or champion.log_prior)
    log_probabilities = compute_clipped_log(sentence_probabilities)
    evidence = np.array([log_probabilities[part].mean(axis=0) for part in usable_parts])
    design_effect = 1 + (sentence_counts - 1) * calibration.within_passage_correlation
    probabilities = softmax((evidence - log_prior) * (sentence_counts / design_effect)[:, None] + log_prior)

    # Unfamiliar words are evidence of an unknown speaker, but a sentence in another language is not.
    is_same_language = sentence_reasons != ANOTHER_LANGUAGE
    verification = champion.verifier.verify_passages(
        tokens, [_filter_rows(part, is_same_language) for part in parts], probabilities.argmax(axis=1)
    )

    def get_abstention_reason(index: int) -> str | None:
        if is_usable[parts[index]].mean() < 0.5:
            return Counter(filter(None, sentence_reasons[parts[index]])).most_common(1)[0][0]
        if verification.is_accepted[index]:
            return None
        has_clear_winner = probabilities[index].max() >= _CLEAR_WINNER_PROBABILITY
        return UNLIKE_ANY_SPEAKER if verification.is_outlier[index] or has_clear_winner else TOO_CLOSE

    return probabilities, np.array([get_abstention_reason(index) for index in range(len(parts))], object)


def propagate_abstention(prediction: dict[str, Any]) -> None:
    """Copy the `doubt` of a non-confident `prediction` to each confident entry of its `stretches`."""
    if prediction["is_confident"]:
        return
    for segment in prediction["stretches"]:
        segment |= {"is_confident": False, "doubt": segment["doubt"] or prediction["doubt"]}


def _filter_rows(rows: RowIndices, mask: NDArray[np.bool_]) -> RowIndices:
    """Return the `rows` that `mask` selects, or all of them if it selects none."""
    return rows[mask[rows]] if mask[rows].any() else rows


def _abstain_if_contradicted(prediction: dict[str, Any], matches: dict[str, Any]) -> None:
    """Mark `prediction` as not confident if the corpus `matches` attribute its text to other speakers."""
    sources = {source["speaker"] for source in (*matches["quotations"], *matches["nearly"])}
    if matches["record"] and prediction["speaker"] not in sources:
        prediction |= {"is_confident": False, "doubt": SAID_BY_ANOTHER}

"""Measure the recall of exact quotations, and the false confirmations of altered ones."""

import random
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import pandas as pd

from benchmarks.harness import ResultRows, Workspace, query_frame
from sona_assets import Predictor

_SAMPLE_SIZE = 500
_MIN_WORDS = 6
_FRAGMENT_WORDS = 8
_CREDIT_TEMPLATES = (
    '"{text}" - {speaker}, {day:%Y}',
    "“{text}” — President {speaker}, State of the Nation Address, {day.day} {day:%B %Y}",
    "{text} ({speaker}, SONA {day:%Y})",
    'As {speaker} said in {day:%Y}: "{text}"',
    '"{clause}," said President {speaker} on {day:%A}, {day:%B} {day.day}, {day:%Y}.',
    "In his {day:%Y} address, {speaker} told Parliament: '{text}'",
    "According to {speaker}, {text}",
    "{speaker}: {text}",
)
_APPENDED_TEXTS = (", by 2050.", " in Port Vesper.", ". Nationalise Mines!", " (2050).", " - NOT.", ". 2050")


def measure_quotations(workspace: Workspace) -> ResultRows:
    prose = query_frame(workspace.standard_home, "from sentences where is_prose")
    for name, outcomes in check_quotations(Predictor.load(workspace.standard_home), prose, _SAMPLE_SIZE):
        yield name, f"{sum(outcomes)} of {len(outcomes)}"


def check_quotations(
    predictor: Predictor, prose: pd.DataFrame, size: int
) -> Iterator[tuple[str, list[bool]]]:
    """Yield the name of each check, and its outcome for each of `size` random rows of `prose`."""
    rng = random.Random(0)
    rows = [row for row in prose.itertuples() if len(row.text.split()) >= _MIN_WORDS]
    pairs = [(a, b) for a, b in pairwise(prose.itertuples()) if a.speech_id == b.speech_id]
    vocabulary = sorted({word for row in rows for word in row.text.split() if word.isalnum()})
    stored_texts = "\n".join(" ".join(_split_words(text)) for text in prose.text)

    def predict(text: str) -> Any:
        return predictor.predict(text)[0]

    def is_found(text: str, row: Any) -> bool:
        return row.text in [source["text"] for source in predict(text).quotations]

    def check_credit(row: Any, credited: Any, is_mismatch: bool) -> bool:
        fields = {"text": row.text, "clause": row.text.rstrip(".;,:"), "day": credited.said_on}
        prediction = predict(rng.choice(_CREDIT_TEMPLATES).format(speaker=credited.speaker, **fields))
        return prediction.record == "said" and bool(prediction.credit_mismatch) == is_mismatch

    def check_false_credit(row: Any) -> bool:
        speakers = set(prose.speaker[prose.text == row.text])
        return check_credit(row, rng.choice([r for r in rows if r.speaker not in speakers]), is_mismatch=True)

    def check_alteration(row: Any) -> bool:
        # An alteration that is itself stored, or that only shortens the sentence, is a true quotation.
        text = alter_text(row.text, vocabulary, rng)
        return " ".join(_split_words(text)) in stored_texts or predict(text).record != "said"

    def check_negation(row: Any) -> bool:
        words = row.text.split()
        prediction = predict(" ".join([*words[:4], "not", *words[4:]]))
        return row.text in [source["text"] for source in prediction.nearly]

    def check_fragment(row: Any) -> bool:
        words = row.text.split()
        start = rng.randrange(max(1, len(words) - _FRAGMENT_WORDS + 1))
        return is_found(" ".join(words[start : start + _FRAGMENT_WORDS]), row)

    checks: dict[str, Callable[[Any], bool]] = {
        "True credits: said, without a mismatch": lambda row: check_credit(row, row, is_mismatch=False),
        "False credits: said, with a mismatch": check_false_credit,
        "Altered sentences: not said": check_alteration,
        'Sentences with "not" inserted: the source is in `nearly`': check_negation,
        "Eight-word fragments: the source is found": check_fragment,
    }
    for name, check in checks.items():
        yield name, list(map(check, rng.sample(rows, size)))
    outcomes = [is_found(f"{first.text} {second.text}", first) for first, second in rng.sample(pairs, size)]
    yield "Pairs of sentences: the source is found", outcomes


def alter_text(text: str, vocabulary: list[str], rng: random.Random) -> str:
    """Replace, insert or delete one word of `text`, change one digit, or append a clause."""
    words = text.split()
    index = rng.randrange(len(words))
    digits = [match.start() for match in re.finditer(r"\d", text)]
    match rng.choice(["replace", "insert", "delete", "append", "digit" if digits else "replace"]):
        case "replace":
            words[index] = rng.choice(vocabulary)
        case "insert":
            words.insert(rng.choice([0, index, len(words)]), rng.choice(vocabulary))
        case "delete":
            del words[index]
        case "append":
            return text.rstrip('."') + rng.choice(_APPENDED_TEXTS)
        case "digit":
            offset = rng.choice(digits)
            return f"{text[:offset]}{(int(text[offset]) + rng.randint(1, 9)) % 10}{text[offset + 1 :]}"
    return " ".join(words)


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())

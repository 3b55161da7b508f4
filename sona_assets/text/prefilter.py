"""Apply a text function to a long list quickly, by first selecting the few texts that it may change."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

_MIN_ARROW_TEXTS = 5_000


def map_matching_texts(function: Callable[[str], str], regex: str, texts: Sequence[str]) -> list[str]:
    """Return `function` of each of `texts`. It must not change a text without a match of RE2's `regex`."""
    if len(texts) < _MIN_ARROW_TEXTS:
        return list(map(function, texts))
    import pyarrow as pa  # slow to import, and a short prediction does not need it
    import pyarrow.compute as pc

    results = list(texts)
    indices: Iterable[int] = range(len(results))
    with suppress(UnicodeEncodeError):  # Arrow rejects a lone surrogate
        is_match = pc.match_substring_regex(pa.array(results, pa.large_string()), regex)
        indices = pc.indices_nonzero(is_match).to_pylist()
    for index in indices:
        results[index] = function(results[index])
    return results

"""Phrase search, semantic search and quotation matching."""

# The label of each search mode, from the strictest to the least strict.
MATCH_MODES = {
    "phrase": "Exact phrase",
    "all": "All the words, in any order",
    "semantic": "Closest in meaning",
}
KWIC_SORT_KEYS = ("left", "match", "right")

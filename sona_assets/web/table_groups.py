"""Group the warehouse's tables by subject, for the Data page."""

from sona_assets.storage.warehouse import Row

OTHER_GROUP = "Other tables"
# The page lists the groups, and the tables of each, in this order.
_TABLE_NAMES_BY_GROUP = {
    "Speeches and sentences": "speeches sentences speakers corrections missing_addresses",
    "Commitments and promises": (
        "commitments assessments announcement_candidates thread_mentions fallen_due figures"
    ),
    "Words, topics and tone": (
        "speech_stats topic_airtime topic_changes sentence_topics term_counts term_changes top_terms "
        "distinctive_terms recycled_sentences sentence_tone word_lists"
    ),
    "Drift and monitoring": "drift drift_measures speech_distances attributions voice_stretches successions",
    "Model results": (
        "leaderboard served speaker_scores confusion roc_curves calibration resampling_effects predictions"
    ),
    "Training and runs": "entries splits trials searches leaderboard_history champion_history this_run",
}


def group_tables(tables: list[Row]) -> dict[str, list[Row]]:
    """Return the non-empty groups of `tables` by heading. An unlisted `table_name` is in `OTHER_GROUP`."""
    ungrouped = {table["table_name"]: table for table in tables}
    groups = {
        heading: [ungrouped.pop(name) for name in names.split() if name in ungrouped]
        for heading, names in _TABLE_NAMES_BY_GROUP.items()
    }
    groups[OTHER_GROUP] = list(ungrouped.values())
    return {heading: group for heading, group in groups.items() if group}

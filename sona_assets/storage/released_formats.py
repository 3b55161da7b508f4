"""Read the output of earlier releases in the current format, without writing to the home."""

import logging
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # loading a champion must not import DuckDB
    from duckdb import DuckDBPyConnection

_OUTDATED_WARNING = (
    "An earlier release made this warehouse. Its announcements, figures and topic changes are empty "
    "until `sona run` has finished."
)
# The tables that are missing from an earlier format, with their column definitions.
_ADDED_TABLES = {
    "announcement_candidates": "sentence_id varchar, speech_id varchar, news_score double",
    "assessments": """commitment_id varchar, status varchar, source_url varchar, comment varchar,
        assessed_by varchar, assessed_on date, due_on date, speech_id varchar, text varchar, is_added boolean,
        is_matched boolean, has_conflict boolean""",
    "commitments": """sentence_id varchar, speech_id varchar, speaker varchar, said_on date, text varchar,
        subject varchar, deadline varchar, due_on date, thread_id varchar, news_score double,
        news_rank integer, commitment_id varchar, context varchar, verb_object varchar""",
    "drift_measures": """speech_id varchar, measure varchar, value double, threshold double,
        is_unusual boolean, mean_now double, mean_before double""",
    "entries": "part varchar, name varchar, description varchar",
    "fallen_due": """speech_id varchar, sentence_id varchar, due_on date, subject varchar,
        mentioned_in varchar, is_mentioned boolean""",
    "figures": """sentence_id varchar, speech_id varchar, text varchar, value double, unit varchar,
        kind varchar, start integer, weight double, value_max double""",
    "missing_addresses": "year integer, delivered_on date",
    "searches": """experiment_id varchar, protocol varchar, fold integer, settings varchar,
        training_macro_f1 double, training_accuracy double, validation_macro_f1 double,
        validation_accuracy double, is_chosen boolean, seconds double""",
    "sentence_topics": "sentence_id varchar, topic varchar",
    "served": "experiment_id varchar, protocol varchar, inverse_temperature double, threshold double",
    "speech_distances": "speech_id varchar, other_speech_id varchar, distance double",
    "term_counts": """document_id varchar, speech_id varchar, speaker varchar, year integer, month integer,
        size integer,
        term varchar, n_uses integer, is_content boolean""",
    "successions": """speech_id varchar, old_experiment varchar, new_experiment varchar, outcome varchar,
        old_accuracy double, new_accuracy double, gap_low double, gap_high double, n_sentences integer,
        note varchar""",
    "thread_mentions": """thread_id varchar, title varchar, topic varchar, sentence_id varchar,
        speech_id varchar, speaker varchar, said_on date, text varchar, is_promise boolean, follows varchar,
        subject varchar, deadline varchar, due_on date, previous_deadline varchar, previous_due_on date,
        previous_deadline_in varchar, amount varchar, previous_amount varchar, mention_type varchar,
        first_promised_in varchar, repeats varchar""",
    "topic_changes": """speech_id varchar, topic varchar, reference varchar, n_speeches bigint, share double,
        before_share double, log_likelihood double""",
}
# The columns that may be missing from a released table, each with its fallback expression.
_ADDED_COLUMNS = {
    "commitments": dict.fromkeys(("commitment_id", "context", "verb_object"), "null::varchar"),
    "drift": {"scored_by": "null::varchar", "scoring_experiment": "null::varchar"},
    "figures": {"value_max": "null::double"},
    "leaderboard": {
        "grids": "[]::varchar[]",
        "is_outside": "false",
        "gap_to_leader_low": "null::double",
        "gap_to_leader_high": "null::double",
    },
    "sentences": {"is_prose": "kind in ('body', 'list_item')", "source_row_id": "null::varchar"},
    "speeches": {"held_because": "null::varchar", "hold_note": "null::varchar"},
    "thread_mentions": {
        "mention_type": "if(is_promise, 'promise', 'mention')",
        "first_promised_in": "null::varchar",
        "repeats": "null::varchar",
    },
    "this_run": {"seed": "0::bigint", "dataset_version": "null::varchar", "versions": "null::varchar"},
}
_RENAMED_CALIBRATION_FIELDS = {"sharpness": "inverse_temperature", "echo": "within_passage_correlation"}
_REMOVED_CALIBRATION_FIELDS = {"usual_leads"}
_COLUMNS_QUERY = """
    select table_name, list(column_name) from duckdb_columns()
    where database_name = current_database() group by table_name"""


def add_missing_relations(connection: DuckDBPyConnection) -> None:
    """Add the tables and columns that are missing from `connection`, as temporary tables and views."""
    existing_columns = dict(connection.execute(_COLUMNS_QUERY).fetchall())
    for table, definitions in _ADDED_TABLES.items():
        if table not in existing_columns:
            connection.execute(f"create temporary table {table} ({definitions})")
    for table in _ADDED_COLUMNS.keys() & existing_columns.keys():
        columns = _ADDED_COLUMNS[table].items()
        if added_columns := [
            f"{expression} as {name}" for name, expression in columns if name not in existing_columns[table]
        ]:
            select = f"select *, {', '.join(added_columns)} from sona.main.{table}"
            connection.execute(f"create temporary view {table} as {select}")
    if "commitments" not in existing_columns:
        _warn_once()


def upgrade_recipe(stored: dict[str, Any]) -> dict[str, Any]:
    """Return `stored`, the content of a recipe.json from any release, with the current field names."""
    calibration = {
        _RENAMED_CALIBRATION_FIELDS.get(name, name): value
        for name, value in stored["calibration"].items()
        if name not in _REMOVED_CALIBRATION_FIELDS
    }
    return stored | {"calibration": calibration}


@cache
def _warn_once() -> None:
    logging.getLogger("sona").warning("Warning: %s", _OUTDATED_WARNING)

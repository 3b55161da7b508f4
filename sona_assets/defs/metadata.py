"""The metadata and check results that assets show in Dagster's UI."""

from typing import Any

import dagster as dg

from sona_assets.defs.resources import RunContext
from sona_assets.formats.writers import format_markdown_table
from sona_assets.storage.asset_records import AssetRecord
from sona_assets.storage.parquet import open_tables, read_column_names
from sona_assets.storage.sql_project import get_column_comment, trace_column_lineage
from sona_assets.storage.warehouse import Warehouse

# A table's preview is sorted, newest first, by the first of these columns that the table has.
_TIME_COLUMNS = ("ran_at", "sequence", "speech_id", "year", "sentence_id")
_PREVIEW_ROW_COUNTS = {"leaderboard": 40}


def build_table_metadata(
    run: RunContext, table: AssetRecord, inputs: dict[str, AssetRecord]
) -> dict[str, Any]:
    store = run.store
    model = store.project.models.get(table.name)
    with open_tables(store.home, {"result": table.path}) as tables:
        types = {row["column_name"]: row["column_type"] for row in tables.fetch_rows("describe result")}
        order_clause = next((f"order by {column} desc" for column in _TIME_COLUMNS if column in types), "")
        columns = [
            dg.TableColumn(name, column_type, get_column_comment(table.name, name))
            for name, column_type in types.items()
        ]
        metadata: dict[str, Any] = {
            "dagster/row_count": table.n_rows,
            "dagster/column_schema": dg.TableSchema(columns),
            "preview": build_markdown_table(
                tables.fetch_rows(
                    f"from result {order_clause} limit {_PREVIEW_ROW_COUNTS.get(table.name, 5)}"
                )
            ),
        }
        if model:
            input_columns = {name: read_column_names(inputs[name].path) for name in model.dependencies}
            metadata["dagster/column_lineage"] = _build_column_lineage(
                trace_column_lineage(model.select, input_columns), list(types)
            )
        return metadata | (_SUMMARY_FUNCTIONS[table.name](tables) if table.name in _SUMMARY_FUNCTIONS else {})


def _build_column_lineage(
    sources: dict[str, set[tuple[str, str]]], columns: list[str]
) -> dg.TableColumnLineage:
    return dg.TableColumnLineage(
        {
            name: [
                dg.TableColumnDep(dg.AssetKey.from_user_string(table), column)
                for table, column in sorted(sources.get(name, ()))
            ]
            for name in columns
        }
    )


def _get_champion_scores(tables: Warehouse) -> dict[str, Any]:
    """Return the champion's test scores as numbers, which Dagster plots over time."""
    rows = tables.fetch_rows("from result where is_champion")
    scores = {
        f"{row['protocol']} {name}": row[f"test_{name}"] for row in rows for name in ("accuracy", "macro_f1")
    }
    return scores | ({"champion": rows[0]["experiment_id"]} if rows else {})


def _get_latest_drift_scores(tables: Warehouse) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for row in tables.fetch_rows("from result order by speech_id desc limit 1"):
        score_columns = ("style_score", "style_threshold", "topic_score", "topic_threshold", "model_accuracy")
        metadata = {name: row[name] for name in score_columns if row[name] is not None} | {
            "is_alert": int(row["is_alert"])
        }
        metadata["latest result"] = f"{row['speech_id']}: {row['reason']}"
    return metadata


_SUMMARY_FUNCTIONS = {"leaderboard": _get_champion_scores, "drift": _get_latest_drift_scores}


def get_reports_url(run: RunContext) -> str:
    """Return the setting `reports_url`, or else the URL at which `sona ui` serves the home's reports/."""
    return (run.settings.reports_url or f"http://127.0.0.1:{run.home.get_reports_port()}").rstrip("/")


def build_report_link(run: RunContext, path: str) -> dg.UrlMetadataValue:
    """Return a link to `path`, which is relative to the home and inside reports/."""
    return dg.MetadataValue.url(f"{get_reports_url(run)}/{path.removeprefix('reports/')}")


def build_markdown_table(rows: list[dict[str, Any]]) -> dg.MarkdownMetadataValue:
    if not rows:
        return dg.MetadataValue.md("No rows.")
    cells = [list(rows[0]), *([_format_cell(value) for value in row.values()] for row in rows)]
    return dg.MetadataValue.md(format_markdown_table(cells, [False] * len(rows[0])))


def build_warning_result(check_name: str, errors: list[str], advice: str = "") -> dg.AssetCheckResult:
    """Return a result that fails as a warning if there are `errors`. `sona run` prints its description."""
    overflow = [f"And {len(errors) - 5} more."] if len(errors) > 5 else []
    sentences = [error.rstrip(".") + "." for error in errors[:5]]
    return dg.AssetCheckResult(
        check_name=check_name,
        passed=not errors,
        severity=dg.AssetCheckSeverity.WARN,
        description=" ".join([*sentences, *overflow, advice]).strip() if errors else None,
        metadata={"problems": errors},
    )


def build_skipped_result(check_name: str, reason: str) -> dg.AssetCheckResult:
    """Return a passing result for the skipped check `check_name`, with `reason` in its description."""
    return dg.AssetCheckResult(check_name=check_name, passed=True, description=f"Not checked. {reason}")


def _format_cell(value: Any) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)[:160]

"""The asset that publishes users' assessments of commitments."""

import dagster as dg
import pandas as pd

from sona_assets.checklist.items import ITEMS_QUERY, Checklist, list_assessment_warnings
from sona_assets.checklist.log import DEFAULT_VALUES, AssessmentLog
from sona_assets.defs.cached_asset import AssetContext, cached_asset
from sona_assets.defs.metadata import build_warning_result
from sona_assets.storage.catalog import Catalog
from sona_assets.storage.parquet import open_tables

_INPUT_TABLES = ["speeches", "sentences", "commitments", "thread_mentions", "fallen_due", "topic_airtime"]
_COLUMNS = ["commitment_id", *DEFAULT_VALUES, "speech_id", "text", "is_added", "is_matched", "has_conflict"]


@cached_asset(group_name="promises", deps=_INPUT_TABLES, extra_code=ITEMS_QUERY)
def assessments(context: AssetContext, raw_scrape: Catalog, assessment_log: AssessmentLog) -> pd.DataFrame:
    files = {name: context.inputs[name].path for name in _INPUT_TABLES}
    with open_tables(context.run.home, files) as tables:
        items = Checklist(tables, raw_scrape, assessment_log).list_assessed_items()
    return pd.DataFrame(items, columns=_COLUMNS, dtype=object)


@dg.asset_check(asset=assessments)
def assessments_are_matched(assessments: pd.DataFrame) -> dg.AssetCheckResult:
    """Warns if an assessment has no commitment in the stored text, or if two assessments conflict."""
    warnings = list_assessment_warnings(assessments.to_dict("records"))
    return build_warning_result("assessments_are_matched", warnings)

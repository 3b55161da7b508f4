"""The asset of the style distances between speeches."""

import pyarrow as pa

from sona_assets.comparisons.style import STYLE_QUERY, StyleMap
from sona_assets.defs.cached_asset import AssetContext, cached_asset
from sona_assets.storage.parquet import open_tables

_INPUT_TABLES = ["speeches", "term_counts"]


@cached_asset(group_name="language", deps=_INPUT_TABLES, extra_code=STYLE_QUERY)
def speech_distances(context: AssetContext) -> pa.Table:
    with open_tables(context.run.home, {name: context.inputs[name].path for name in _INPUT_TABLES}) as tables:
        return pa.Table.from_pylist(StyleMap.load(tables).list_distance_rows())

import pytest

from sona_assets.storage.asset_store import AssetStore
from sona_assets.storage.home import Home
from sona_assets.storage.parquet import read_column_names
from sona_assets.storage.sql_project import load_bundled_models, trace_column_lineage

TABLE_COLUMNS = {"speeches": ["id", "speaker"], "staging/terms": ["id", "term"]}


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("from speeches", {"id": {("speeches", "id")}, "speaker": {("speeches", "speaker")}}),
        ("select * exclude (id) from main.speeches", {"speaker": {("speeches", "speaker")}}),
        (
            "with t as (from staging.terms) select speaker || term as label from speeches join t using (id)",
            {"label": {("speeches", "speaker"), ("staging/terms", "term")}},
        ),
        (
            "select terms.term from staging.terms union all select speaker from speeches",
            {"term": {("staging/terms", "term"), ("speeches", "speaker")}},
        ),
        ("select (", {}),
    ],
)
def test_lineage_names_the_source_columns(select, expected):
    assert trace_column_lineage(select, TABLE_COLUMNS) == expected


def test_every_bundled_select_has_lineage_to_existing_columns(built_home):
    store = AssetStore(Home(built_home))
    for model in load_bundled_models().values():
        if model.layer == "checks":
            continue
        table_columns = {
            table: read_column_names(store.get_record(table).path) for table in model.dependencies
        }

        lineage = trace_column_lineage(model.select, table_columns)

        assert set(lineage) == set(read_column_names(store.get_record(model.name).path)), model.name
        sources = set().union(*lineage.values())
        assert sources, model.name
        assert all(column in table_columns[table] for table, column in sources), model.name

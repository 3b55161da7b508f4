"""Tests of topic trends on a warehouse that has no rows in `sentence_topics`."""

import shutil

import duckdb
import pytest

from sona_assets.comparisons.trends import compute_trends
from sona_assets.errors import SonaError
from sona_assets.storage.home import Home


def copy_warehouse(source_home, directory, statement):
    """Return a home in `directory` with the warehouse of `source_home`, after executing `statement` on it."""
    home = Home(directory)
    shutil.copyfile(Home(source_home).warehouse, home.warehouse)
    with duckdb.connect(home.warehouse) as connection:
        connection.execute(statement)
    return home


def test_a_warehouse_of_an_earlier_release_requires_a_run(brief_home, tmp_path):
    home = copy_warehouse(brief_home, tmp_path, "drop table sentence_topics")

    with pytest.raises(SonaError, match="sona run"):
        compute_trends(home, [], ["Energy"])


def test_a_corpus_without_named_topics_has_zero_shares(brief_home, tmp_path):
    statement = "delete from sentence_topics; delete from topic_airtime where method = 'named'"

    trends = compute_trends(copy_warehouse(brief_home, tmp_path, statement), [], ["Energy"])

    assert {row["share"] for row in trends.rows} == {0}

import os
import shutil
import subprocess

from sona_assets import package_data
from sona_assets_tests.helpers.cli import build_command, get_fit_mtimes, get_scores, query_rows


def test_code_change_rebuilds_only_its_dependents(mutable_home, tmp_path):
    checkout = tmp_path / "checkout"
    for directory in ("sona_assets", "dbt_like_sql", "data/reference"):
        shutil.copytree(package_data.PACKAGE_DIRECTORY.parent / directory, checkout / directory)

    def run_checkout():
        subprocess.run(
            build_command(mutable_home, "run"), env=os.environ | {"PYTHONPATH": str(checkout)}, check=True
        )

    before, fit_mtimes = get_scores(mutable_home), get_fit_mtimes(mutable_home)
    (checkout / "dbt_like_sql/marts/longest.sql").write_text(
        "-- One row.\nselect max(n_words) as n from speech_stats"
    )
    stack = checkout / "sona_assets/modelling/estimators/stacking.py"
    stack.write_text(stack.read_text().replace("# Naive Bayes is", "# As measured, naive Bayes is"))
    run_checkout()
    assert query_rows(mutable_home, "from longest")[0]["n"] > 500
    assert get_fit_mtimes(mutable_home) == fit_mtimes

    stack.write_text(stack.read_text().replace("_SMOOTHING = 0.1", "_SMOOTHING = 9"))
    run_checkout()
    assert get_scores(mutable_home) != before
    assert {file.parent.name for file, _ in get_fit_mtimes(mutable_home).items() - fit_mtimes.items()} == {
        "views+none+stack"
    }

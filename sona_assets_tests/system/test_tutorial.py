"""Run the commands and code blocks of the tutorial and the how-to."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

from sona_assets import package_data
from sona_assets_tests.helpers.cli import query_rows, run_cli


def run_page(name, home):
    """Run each block of the page `name` in the current directory, and return the outputs of its commands."""
    page = (package_data.PACKAGE_DIRECTORY.parent / "docs" / name).read_text()
    outputs = []
    for file, language, block in re.findall(r"(?s)(?:as `([^`]+)`:\n\n)?```(\w+)\n(.*?)```", page):
        if file:
            Path(file).write_text(block)
        elif language == "python":
            exec(block, {})
        else:
            outputs += [run_cli(home, *shlex.split(line)[1:]).stdout for line in block.splitlines()]
    return outputs


def test_the_tutorial_and_the_how_to_work_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    outputs = run_page("tutorial.md", "lab")

    assert "95% interval" in capsys.readouterr().out
    assert "letters+none+mine" in outputs[-1]
    asides = r"from sentences where is_modelled and regexp_matches(text, '\[(Laugh|Appl)|^Audience mem')"
    assert query_rows("lab", asides) == []
    assert query_rows("lab", "from leaderboard where is_champion")[0]["test_accuracy"] > 0.65

    # The how-to continues on the tutorial's home, which saves a run.
    table, concordance, *_ = run_page("paper.md", "lab")

    assert table.startswith("\\begin{tabular}")
    assert " tax " in concordance
    assert ElementTree.parse("figure.svg").getroot().tag.endswith("svg")
    assert Path("figure.csv").read_text().startswith("series,")
    assert Path("replication/datapackage.json").exists()

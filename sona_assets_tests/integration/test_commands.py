import os
import pty
import re
import shlex
import subprocess
from importlib import import_module
from select import select

import pytest

from sona_assets.cli import main
from sona_assets.package_data import PACKAGE_DIRECTORY
from sona_assets.settings import Settings
from sona_assets_tests.helpers import mock_site
from sona_assets_tests.helpers.cli import build_command, get_rows, query_rows, run_cli

REFERENCE_PATH = PACKAGE_DIRECTORY.parent / "docs/reference.md"


@pytest.mark.parametrize("name", main.commands)
def test_every_command_has_an_example_and_is_in_the_reference(name, home):
    assert f"Example: sona {name}" in run_cli(home, name, "--help").stdout
    assert f"`sona {name}" in REFERENCE_PATH.read_text()


def test_the_reference_has_every_setting_and_table(built_home):
    tables = [row["name"] for row in query_rows(built_home, "show tables")]
    documentation = REFERENCE_PATH.read_text() + (PACKAGE_DIRECTORY.parent / "docs/warehouse.md").read_text()

    assert [name for name in [*Settings.model_fields, *tables] if f"`{name}`" not in documentation] == []


def test_the_queries_in_the_docs_run(built_home):
    docs = "".join(file.read_text() for file in PACKAGE_DIRECTORY.parent.glob("docs/*.md"))
    examples = re.findall(r"(?s)```sql\n(.*?)```", docs)

    assert len(examples) >= 3
    for example in examples:
        run_cli(built_home, "sql", "--", example)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run"], "sona add PATH"),
        (["run", "--grid", "huge"], "Choose from: default"),
        (["leaderboard"], "sona run"),
        (["predict", "Hello"], "has no model yet"),
        (["predict"], "some text or --file"),
        (["add", "missing.txt"], "No such file"),
        (["add", "a.txt", "--date", "01/02/2031"], "YYYY-MM-DD"),
        (["remove", "nothing"], "There is no speech"),
        (["leaderboard", "--protocol", "best"], "unseen_speech"),
    ],
)
def test_usage_error_prints_a_short_message_and_exits_nonzero(arguments, advice, home):
    result = subprocess.run(build_command(home, *arguments), capture_output=True, text=True)
    progress_prefixes = ("Building", "[")  # a step prints its progress if the machine is slow
    lines = [line for line in result.stderr.splitlines() if not line.startswith(progress_prefixes)]

    assert result.returncode != 0
    assert advice in result.stderr
    assert len(lines) <= 2


@pytest.mark.parametrize(
    ("settings", "cause"), [("grd = 1", "'grd'"), ("seed = 'x'", "'seed'"), ("seed =", "TOML")]
)
def test_invalid_setting_is_named_in_the_error(settings, cause, home):
    (home / "sona.toml").write_text(settings)

    assert cause in run_cli(home, "run", expect_success=False).output


def test_rows_print_in_each_format(built_home):
    sql = "select '[red]\x1b[2J' as a, 1.5::decimal(2, 1) as a, date '2031-02-09' as day, '=1' as formula"

    assert query_rows(built_home, sql) == [
        {"a": "[red]\x1b[2J", "a_2": 1.5, "day": "2031-02-09", "formula": "=1"}
    ]
    assert run_cli(built_home, "sql", sql, "--format", "csv").stdout.endswith("1.5,2031-02-09,'=1\n")
    assert "[red] [2J" in run_cli(built_home, "sql", sql).stdout
    assert query_rows(built_home, "select 1 where false") == []
    assert {row["protocol"] for row in get_rows(built_home, "leaderboard", "--protocol", "kfold")} == {
        "kfold"
    }


def test_run_hint_includes_the_home_path(speech_directory, tmp_path):
    hint = run_cli(tmp_path / "my home", "add", speech_directory).stdout.rpartition("Next: ")[2]

    assert shlex.split(hint) == ["sona", "run", "--home", str(tmp_path / "my home")]


def test_a_page_of_unknown_markup_is_read_without_a_librarys_warning(built_home, tmp_path):
    (page := tmp_path / "page.html").write_text(
        mock_site.render_speech_page(mock_site.UNKNOWN_MARKUP, "Quill", 2031)
    )
    command = build_command(built_home, "predict", "--passage", "--file", page)

    assert "Warning" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_the_benchmarks_import():
    assert "accuracy" in import_module("benchmarks.__main__").SECTIONS


def test_markdown_and_latex_output_escapes_text(built_home):
    sql = r"select '[a](b) | 5% & \x_' as a_b, 0.5::double as n"

    assert run_cli(built_home, "sql", sql, "--format", "markdown").stdout.splitlines() == [
        "| a_b | n |",
        "| --- | ---: |",
        r"| \[a\](b) \| 5% \& \\x\_ | 0.500 |",
    ]
    assert (
        r"{[}a{]}(b) \textbar{} 5\% \& \textbackslash{}x\_ & 0.500 \\"
        in run_cli(built_home, "sql", sql, "--format", "latex").stdout
    )


def test_elapsed_timer_is_shown_only_in_a_terminal(built_home):
    master_fd, terminal_fd = pty.openpty()
    processes = [
        subprocess.Popen(
            build_command(built_home, "predict", "--file", "-"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr_target,
        )
        for stderr_target in (subprocess.PIPE, terminal_fd)
    ]
    terminal_output = b""
    while b"2 s" not in terminal_output and select([master_fd], [], [], 30)[0]:
        terminal_output += os.read(master_fd, 100)
    (piped_stdout, piped_stderr), (terminal_stdout, _) = (
        process.communicate(b"We shall sail.") for process in processes
    )

    assert terminal_output.startswith(b"Working... 1 s\r")
    assert b"Working" not in piped_stderr + piped_stdout
    assert piped_stdout == terminal_stdout
    assert b" \r\r\nThis model knows only" in os.read(master_fd, 1_000)


def test_terminal_input_ends_at_the_first_eof(built_home):
    master_fd, terminal_fd = pty.openpty()
    os.write(master_fd, b"We shall repair the ferry.\n\x04")

    result = subprocess.run(
        build_command(built_home, "predict", "--file", "-"),
        stdin=terminal_fd,
        capture_output=True,
        timeout=60,
    )

    assert result.stdout.startswith(b"We shall repair the ferry.")


def test_a_long_table_has_a_line_for_each_row_and_no_control_character(built_home):
    sql = "select range as n, 'a' || chr(27) || repeat(' word', 80) as said from range(1001)"

    header, *lines = run_cli(built_home, "sql", sql).stdout.splitlines()

    assert header == "   n  said"
    assert lines == [f"{n:>4}  a {' word' * 80}" for n in range(1001)]

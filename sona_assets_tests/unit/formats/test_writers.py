import csv
from datetime import date, datetime, timedelta
from decimal import Decimal
from io import StringIO

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.formats.writers import encode_csv
from sona_assets_tests.helpers.cli import query_rows, run_cli

TEXTS = st.text('ab ,"\r\n;é').map(lambda text: text and f"a{text}")  # none starts like a formula
CELL_STRATEGIES = [TEXTS, st.floats(), st.integers(), st.booleans(), st.none()]


def parse_csv(data):
    return list(csv.reader(StringIO(data.decode(), newline="")))


@given(st.data(), st.lists(TEXTS, min_size=1, max_size=4, unique=True))
def test_csv_cells_round_trip(data, names):
    strategies = {
        name: data.draw(st.sampled_from([*CELL_STRATEGIES, st.one_of(CELL_STRATEGIES)])) for name in names
    }
    batches = data.draw(st.lists(st.lists(st.fixed_dictionaries(strategies), max_size=4), max_size=3))

    header, *lines = parse_csv(b"".join(encode_csv(names, batches)))

    assert header == names
    for line, row in zip(lines, (row for batch in batches for row in batch), strict=True):
        for field, name in zip(line, names, strict=True):
            actual = str(float(field)) if isinstance(row[name], float) else field
            assert actual == ("" if row[name] is None else str(row[name]))


@pytest.mark.parametrize("number", [2**64, -(2**63) - 1, 2**126 + 1])
def test_json_and_csv_keep_every_digit_of_a_large_integer(number, built_home):
    query = f"select '{number}'::hugeint as n, [n] as items, map{{n: n}} as pairs, n::decimal(38) as fixed"

    assert query_rows(built_home, query) == [
        {"n": number, "items": [number], "pairs": {str(number): number}, "fixed": number}
    ]
    assert parse_csv(run_cli(built_home, "sql", query, "--format", "csv").stdout_bytes)[1][:2] == [
        f"{number}",
        f"[{number}]",
    ]


def test_truncated_csv_cells_are_counted_on_standard_error(built_home):
    def export_csv(length):
        return run_cli(built_home, "sql", f"select repeat('x', {length}) from range(3)", "--format", "csv")

    assert export_csv(32_767).stderr == ""
    assert "truncated 3 cells" in export_csv(32_768).stderr


def test_xlsx_stores_unsupported_values_as_text(built_home, tmp_path):
    values_and_cells = {
        "early_date": (date(1863, 11, 19), "1863-11-19"),
        "early_time": (datetime(1900, 1, 1, 12), "1900-01-01 12:00:00"),
        "late_date": (date(2031, 2, 9), datetime(2031, 2, 9)),
        "negative": (timedelta(days=-1), "-1 day, 0:00:00"),
        "precise": (Decimal("1234567890.123456789"), "1234567890.123456789"),
        "nested": ([[date(1863, 11, 19)], []], '[["1863-11-19"],[]]'),
        "pairs": ([{"n": 2**62}], '[{"n":4611686018427387904}]'),
    }
    columns = {name: [value] for name, (value, _) in values_and_cells.items()}
    pq.write_table(pa.table(columns | {"text": ["We shall repair it. " * 2_000]}), tmp_path / "in.parquet")

    result = run_cli(
        built_home, "predict", "--file", tmp_path / "in.parquet", "--output", tmp_path / "out.xlsx"
    )

    cells = dict(zip(*openpyxl.load_workbook(tmp_path / "out.xlsx").active.values, strict=True))
    assert {name: cells[name] for name in columns} == {
        name: cell for name, (_, cell) in values_and_cells.items()
    }
    assert "truncated 1 cell " in result.stderr

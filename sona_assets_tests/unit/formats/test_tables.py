import csv
import json
from io import StringIO

import pandas as pd
import pytest

from sona_assets.errors import SonaError
from sona_assets.formats.tables import ColumnOptions, read_table
from sona_assets.ingest.batch_readers import build_batch, canonicalise_labels
from sona_assets_tests.helpers.file_builders import build_workbook

HEADER = ["Text", "Label"]
ROWS = [["The café’s open, at last; come in", "Quill"], ['She said "no"\nand left', "Tarn"], ["Yes", "Tarn"]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def build_csv(rows, separator=",", encoding="utf-8"):
    text = StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


TABLE_FILES = {
    "clean.csv": build_csv([HEADER, *ROWS]),
    "windows.csv": build_csv([HEADER, *ROWS], ";", "cp1252"),
    "marked.CSV": build_csv([HEADER, *ROWS], ",", "utf-8-sig"),
    "unicode.tsv": build_csv([HEADER, *ROWS], "\t", "utf-16"),
    "titled.csv": build_csv([["Export, March", ""], [], HEADER, ROWS[0], ["", ""], *ROWS[1:], []], ";"),
    "declared.csv": b"sep=;\r\n" + build_csv([HEADER, *ROWS], ";"),
    "trailing.csv": build_csv([[*row, ""] for row in [HEADER, *ROWS]]),
    "book.xlsx": build_workbook([["Read me"]], [["Export"], [], HEADER, *ROWS]),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "sheets.xlsx": build_workbook(
        [HEADER, ROWS[0]], [["LABEL", "text"], ROWS[1][::-1]], [["Speech", "Author"], ROWS[2]]
    ),
    "wrapped.json": json.dumps({"name": "Export", "people": [{"id": 1}], "data": {"rows": RECORDS}}).encode(),
    "lists.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")).encode(),
    **{
        f"{orient}.json": pd.DataFrame(RECORDS).to_json(orient=orient).encode()
        for orient in ("columns", "index", "split", "records")
    },
    "columns.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("name", TABLE_FILES)
def test_every_format_yields_the_same_table(name):
    table = read_table(name, TABLE_FILES[name])

    assert (table.columns, table.rows) == (HEADER, ROWS)


def test_unquoted_tsv_keeps_quotation_marks():
    table = read_table("a.tsv", b'text\tlabel\n"Well\tQuill\n"No" she said\tTarn\n')

    assert table.rows == [['"Well', "Quill"], ['"No" she said', "Tarn"]]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"text,label\nyes,Quill\nno, never,Tarn\n", "row 3 has more cells"),
        ("a.csv", b'text,label\nyes,Quill\n"no,Tarn\nyes,Tarn\n', "quote is not closed.* line 3"),
        ("a.csv", b"said,who\nyes,Quill\n", "Its columns are: said, who. Name them with --text-column"),
        ("a.jsonl", b'{"text": "yes"}\n{oops\n', "at line 2"),
        ("a.xlsx", b"not a workbook", "cannot be read as a table"),
        ("a.xml", b'<!DOCTYPE s [<!ENTITY a "aaaa">]><smses><sms body="&a;"/></smses>', "entities"),
    ],
)
def test_invalid_table_raises_an_error_with_the_cause(name, data, cause):
    with pytest.raises(SonaError, match=cause):
        build_batch(read_table(name, data), ColumnOptions())


def test_sms_export_is_labelled_by_direction_and_grouped_by_contact():
    export = b"""<smses count="9">
    <sms address="1" date="1900000000000" type="1" body="Ferry late &#55357;&#56832;" contact_name="Lune"/>
    <sms address="2" date="1900000000000" type="2" body="On my way" contact_name="(Unknown)"/>
    <sms address="2" type="3" body="A draft"/>
    <mms address="1" msg_box="1"><parts><part ct="image/png" data="AAAA"/>
    <part ct="text/plain" text="Look"/></parts></mms>
    </smses>"""
    table = read_table("a.xml", export)
    batch = build_batch(table, ColumnOptions())

    assert batch.rows == [
        ("Ferry late 😀", "received", "Lune", "2030-03-17", None),
        ("On my way", "sent", "2", "2030-03-17", None),
    ]
    assert batch.skipped_counts == {"no label": 1, "no text": 1}
    assert build_batch(table, ColumnOptions(text="text_with_mms")).rows[-1].text == "Look"


def test_labels_are_merged_across_case_spacing_and_aliases():
    labels = ["Ada Quill", "Ada Quill", " ada  quill", "Ada Quill.", "AQ", "1", "1.0"]

    assert set(canonicalise_labels(labels, {"aq": "Ada Quill"}).values()) == {"Ada Quill", "1"}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("plural.csv", b'Sentences,Speakers\n"He said ""go""",Quill\nNo,Tarn\n'),
        ("r.tsv", b'"text"\t"label"\n"1"\t"He said \\"go\\""\t"Quill"\n"2"\t"No"\t"Tarn"\n'),
        ("r.txt", b'"text" "label"\n"1" "He said \\"go\\"" "Quill"\n"2" "No" "Tarn"\n'),
        (
            "schema.json",
            pd.DataFrame({"text": ['He said "go"', "No"], "label": ["Quill", "Tarn"]})
            .to_json(orient="table")
            .encode(),
        ),
        (
            "pieces.json",
            json.dumps(
                {
                    "messages": [
                        {"from": "Quill", "text": ["He ", {"type": "bold", "text": "said"}, ' "go"']},
                        {"from": "Tarn", "text": "No"},
                    ]
                }
            ).encode(),
        ),
        (
            "nested.parquet",
            pd.DataFrame({"text": [["He said", '"go"'], ["No"]], "label": [b"Quill", b"Tarn"]}).to_parquet(),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_escaped_and_nested_cells_are_read_as_plain_text(name, data):
    batch = build_batch(read_table(name, data), ColumnOptions())

    assert [row[:2] for row in batch.rows] == [('He said "go"', "Quill"), ("No", "Tarn")]


def test_mojibake_in_a_label_is_fixed():
    table = read_table(
        "a.jsonl", json.dumps({"text": "Yes", "label": "Noël".encode().decode("latin-1")}).encode()
    )

    assert build_batch(table, ColumnOptions()).rows[0].label == "Noël"


@pytest.mark.parametrize("rows", [["1,memo,Mend it.", "2,story,Paint it."], ["a,memo,Mend", "b,story,Paint"]])
def test_data_row_is_not_detected_as_the_header(rows):
    table = read_table("a.csv", "\n".join(["id,sort,said", *rows, *rows]).encode())

    assert (table.columns, len(table.rows)) == (["id", "sort", "said"], 4)


@pytest.mark.parametrize(
    ("name", "data", "texts", "warning"),
    [
        (
            "a.csv",
            b'text\n"Well, he began\n"Yes, ""now"""\nNo\n',
            ['"Well, he began', 'Yes, "now"', "No"],
            "line 2",
        ),
        (
            "a.csv",
            b"Export of May\n\ntext,label\nYes,a\ntext,label\nNo,b\n",
            ["Yes", "No"],
            "'Export of May'",
        ),
        (
            "a.xlsx",
            build_workbook([["said"], ["Lost"]], [["text"], ["Yes"]]),
            ["Yes"],
            "sheet 'Sheet1' was left out",
        ),
    ],
    ids=["open quote", "title", "sheet"],
)
def test_skipped_table_content_is_reported(name, data, texts, warning):
    table = read_table(name, data)

    assert table.get_cells(table.find_column("text")) == texts
    assert warning in table.warnings[0]


def test_coincidentally_paired_quotes_do_not_merge_tsv_rows():
    table = read_table("a.tsv", b'text\tlabel\n"Well\tQuill\nI said no"\tTarn\n')

    assert table.rows == [['"Well', "Quill"], ['I said no"', "Tarn"]]

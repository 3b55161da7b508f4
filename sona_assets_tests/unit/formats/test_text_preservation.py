"""Tests that every word of an input file is in exactly one row of `sentences`, or in a message.

Each marker word is synthetic and unique, so that it can be counted. The layout is random, by seed.
"""

import csv
import json
import random
import re
import textwrap
from collections import Counter
from html import escape
from io import StringIO
from itertools import count, product

import pandas as pd
import pytest

from sona_assets_tests.helpers import file_builders, mock_site
from sona_assets_tests.helpers.cli import run_cli

SEEDS = range(8)
MARKER_PATTERN = re.compile(r"(?i)zq[a-z]+zq")
_MARKER_IDS = count()


def make_sentence(rng):
    def make_marker():
        return "zq" + "".join(chr(97 + int(digit)) for digit in str(next(_MARKER_IDS))) + "zq"

    words = [
        f"{rng.choice(['the', 'of our', 'and', 'to the'])} {make_marker()}" for _ in range(rng.randint(1, 9))
    ]
    aside = rng.choice(["", "", "", ",", ";", ' "now"', " [Applause.]", " etc.", " Dr.", " 12"])
    words[0] += aside
    return f"{rng.choice(['We will', 'It is', 'They have'])} {' '.join(words)}{rng.choice('....?!')}"


def make_paragraphs(rng):
    marks = ["", "", "", "", "- ", "Mr B LUNE: ", "The PRESIDENT: ", "THE PLAN: "]
    first = make_sentence(rng)
    return [
        first,
        *(
            rng.choice(marks) + " ".join(make_sentence(rng) for _ in range(rng.randint(1, 3)))
            for _ in range(9)
        ),
    ]


def wrap_lines(lines, rng):
    width = rng.randint(40, 90)
    return [line for paragraph in lines for line in textwrap.wrap(paragraph, width)]


def render_text(lines, rng):
    return (
        rng.choice(["\n", "\r\n", "\n\n"])
        .join(rng.choice([lines, wrap_lines(lines, rng)]))
        .encode(rng.choice(["utf-8", "utf-16"]))
    )


def make_html_renderer(markup):
    def render(lines, rng):
        tags = [
            "<p>{}</p>",
            "<div>{}</div>",
            "{}<br>",
            "<ul><li>{}</li></ul>",
            "<table><tr><td>{}</td></tr></table>",
        ]
        body = "".join(rng.choice(tags).format(escape(line)) for line in lines)
        return markup.format(title="Speech", year=2031, body=body).encode()

    return render


def render_docx(lines, rng):
    wrappers = [
        "{}",
        "<w:ins>{}</w:ins>",
        "<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>",
        "<w:fldSimple>{}</w:fldSimple>",
    ]
    return file_builders.build_docx(
        [
            "".join(
                rng.choice(wrappers).format(file_builders.build_run_xml(f"{word} ")) for word in line.split()
            )
            for line in lines
        ]
    )


def render_pdf(lines, rng):
    lines = wrap_lines(lines, rng)
    lines_per_page = rng.randint(5, 30)
    return file_builders.build_pdf(
        [
            [*lines[start : start + lines_per_page], f"Gazette {start}"]
            for start in range(0, len(lines), lines_per_page)
        ]
    )


def make_subtitle_renderer(suffix):
    return lambda lines, rng: file_builders.build_subtitles(wrap_lines(lines, rng), suffix)


def render_delimited(rows, separator):
    text = StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


SPEECH_RENDERERS = {
    "txt": render_text,
    "md": lambda lines, rng: "\n\n".join(
        MARKER_PATTERN.sub(lambda w: rng.choice(["{}", "**{}**", "[{}](a)"]).format(w[0]), line)
        for line in lines
    ).encode(),
    "html": make_html_renderer(mock_site.NEW_MARKUP),
    "htm": make_html_renderer(mock_site.UNKNOWN_MARKUP),
    "docx": render_docx,
    "pdf": render_pdf,
    "srt": make_subtitle_renderer("srt"),
    "vtt": make_subtitle_renderer("vtt"),
    "ass": make_subtitle_renderer("ass"),
    "zip": lambda lines, rng: file_builders.build_zip({"a.txt": render_text(lines, rng)}),
    "csv": lambda lines, rng: render_delimited([["text"], ["\n".join(lines)]], ","),
}


def build_frame(rows):
    return pd.DataFrame(rows, columns=["speaker", "text"])


def render_sheets(rows, rng):
    split_index = rng.randint(1, len(rows) - 1)
    return file_builders.build_workbook(
        [["speaker", "text"], *rows[:split_index]],
        [["Export"], [], ["TEXT", "Speaker"], *(row[::-1] for row in rows[split_index:])],
    )


def make_chat_renderer(timestamp):
    def render(rows, rng):
        return "\n".join(
            f"{timestamp}{speaker}: {text.replace('. ', rng.choice(['. ', '.' + chr(10)]))}"
            for speaker, text in rows
        ).encode()

    return render


def render_sms(rows, rng):
    messages = (
        f'<sms type="{rng.choice("12")}" body="{escape(text)}" address="{speaker}"/>'
        for speaker, text in rows
    )
    return f"<smses>{''.join(messages)}</smses>".encode()


def render_telegram(rows, rng):
    def split_fragments(text):
        return [rng.choice([f"{word} ", {"type": "bold", "text": f"{word} "}]) for word in text.split()]

    return json.dumps(
        {"messages": [{"from": speaker, "text": split_fragments(text)} for speaker, text in rows]}
    ).encode()


BATCH_RENDERERS = {
    "csv": lambda rows, rng: render_delimited([["speaker", "text"], *rows], rng.choice(",;|")),
    "tsv": lambda rows, rng: "\n".join(map("\t".join, [["speaker", "text"], *rows])).encode(),
    "xlsx": render_sheets,
    "parquet": lambda rows, rng: build_frame(rows).to_parquet(),
    "json": lambda rows, rng: (
        build_frame(rows).to_json(orient=rng.choice(["columns", "index", "split", "table"])).encode()
    ),
    "jsonl": lambda rows, rng: build_frame(rows).to_json(orient="records", lines=True).encode(),
    "telegram.json": render_telegram,
    "xml": render_sms,
    "android.txt": make_chat_renderer("13/02/2031, 20:00 - "),
    "iphone.txt": make_chat_renderer("[13.02.31, 20:00:01] "),
    "turns.txt": make_chat_renderer(""),
    "turns.docx": lambda rows, rng: file_builders.build_docx(map(": ".join, rows)),
}


def make_turns(rng):
    return [[speaker, f"{make_sentence(rng)} {make_sentence(rng)}"] for speaker in ["NOOR", "IVO"] * 4]


@pytest.mark.parametrize(
    ("command", "renderers", "make_content"),
    [
        (["add", "--speaker", "Quill", "--date", "2031-02-09"], SPEECH_RENDERERS, make_paragraphs),
        (["import"], BATCH_RENDERERS, make_turns),
    ],
    ids=["add", "import"],
)
def test_every_word_is_in_exactly_one_row_or_in_a_message(command, renderers, make_content, home, tmp_path):
    markers_by_format = {name: [] for name in renderers}
    output = ""
    for (name, render), seed in product(renderers.items(), SEEDS):
        rng = random.Random(f"{name}{seed}")
        content = make_content(rng)
        file = tmp_path / f"{seed}.{name}"
        file.write_bytes(render(content, rng))
        markers_by_format[name] += MARKER_PATTERN.findall(str(content))
        output += run_cli(home, *command, file).output

    stored_markers = MARKER_PATTERN.findall(" ".join(file_builders.build_sentences(home).text))
    counts = Counter(set(MARKER_PATTERN.findall(output))) | Counter(stored_markers)
    for name, markers in markers_by_format.items():
        assert len(markers) > 300
        assert [marker for marker in markers if counts[marker] != 1] == [], name

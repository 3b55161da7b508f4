"""Tests of text extraction from each document format."""

import pytest

from sona_assets.formats.documents import read_document
from sona_assets.text.amounts.extraction import find_amounts
from sona_assets.text.segmentation.sentences import split_speech
from sona_assets_tests.helpers import file_builders
from sona_assets_tests.helpers.file_builders import build_run_xml

SENTENCE = "We will not sell the ferry."


def read_sentences(name, data):
    return [tuple(row) for row in split_speech(read_document(name, data).text)]


def build_text_box(text):
    return f"<w:drawing><w:txbxContent><w:p>{build_run_xml(text)}</w:p></w:txbxContent></w:drawing>"


@pytest.mark.parametrize(
    "run_xml",
    [
        f"<w:ins>{build_run_xml('not ')}</w:ins>",
        f"<w:del><w:r><w:delText>soon </w:delText></w:r></w:del>{build_run_xml('not ')}",
        f"<w:moveFrom>{build_run_xml('soon ')}</w:moveFrom><w:moveTo>{build_run_xml('not ')}</w:moveTo>",
        f"<w:sdt><w:sdtContent>{build_run_xml('not ')}</w:sdtContent></w:sdt>",
        f"<w:smartTag>{build_run_xml('not ')}</w:smartTag>",
        f"<w:hyperlink>{build_run_xml('not ')}</w:hyperlink>",
        f'<w:fldSimple w:instr="REF a">{build_run_xml("not ")}</w:fldSimple>',
        f"<w:r><w:instrText>REF a</w:instrText></w:r>{build_run_xml('not')}<w:r><w:tab/></w:r>",
        f"<w:r><w:rPr><w:vanish/></w:rPr><w:t>soon</w:t></w:r>{build_run_xml('not ')}",
    ],
    ids=lambda xml: xml[:14],
)
def test_docx_yields_only_visible_text(run_xml):
    assert read_sentences(
        "a.docx",
        file_builders.build_docx([build_run_xml("We will ") + run_xml + build_run_xml("sell the ferry.")]),
    ) == [("body", SENTENCE)]


def test_a_text_box_is_read_once():
    content = build_text_box(SENTENCE)
    box = f"<mc:Choice>{content}</mc:Choice><mc:Fallback>{content}</mc:Fallback>"

    data = file_builders.build_docx([f"<w:r><mc:AlternateContent>{box}</mc:AlternateContent></w:r>"])
    assert read_sentences("a.docx", data) == [("body", SENTENCE)]


def test_pdf_is_read_in_column_order_after_the_title():
    title = "Address by President Ada Quill to the Island Assembly, 9 February 2031"
    left = [
        "We have come to tell you that the ferry will be estab-",
        "lished again before the winter storms close the",
        "northern channel.",
    ]
    right = [
        "Our pilots have asked for a second lighthouse and",
        "we will build it as soon as the stone has come",
        "from the quarry.",
    ]
    lines = [
        (x, 760 - 11 * index, line)
        for index in range(3)
        for x, line in ((30, left[index]), (310, right[index]))
    ]

    assert read_sentences("a.pdf", file_builders.build_pdf([[(30, 790, title), *lines]])) == [
        ("title", title),
        ("body", " ".join(left).replace("- ", "")),
        ("body", " ".join(right)),
    ]


def test_pdf_page_without_text_is_reported():
    assert read_document("a.pdf", file_builders.build_pdf([[SENTENCE], []])).warnings[0].endswith("OCR: 2.")


@pytest.mark.parametrize("suffix", ["srt", "vtt", "ass", "ssa", "ttml"])
def test_subtitle_timing_and_styles_are_removed(suffix):
    data = file_builders.build_subtitles([r"{\i1}We will{\i0} not\Nsell the", r"ferry before\N2031"], suffix)

    assert read_sentences(f"a.{suffix}", data) == [("body", "We will not sell the ferry before 2031")]


def test_scrolling_captions_are_deduplicated():
    data = file_builders.build_subtitles(
        ["We will", r"We will\Nnot sell", r"not sell\Nthe ferry.", "the ferry."], "vtt"
    )

    assert read_sentences("a.vtt", data) == [("body", SENTENCE)]


def test_html_cells_are_separate_paragraphs_and_omitted_lines_are_reported():
    table = f"<table><tr><td>{SENTENCE}</td><td>we said so.</td></table>"
    body = f'<div class="field-type-text-with-summary">{table}</div>'
    text = read_document(
        "a.html", f"<body>{body}<p>Renew your mooring licence online today.</p></body>".encode()
    )

    assert text.text == f"{SENTENCE}\n\nwe said so."
    assert "'Renew your mooring" in text.warnings[0]


def test_angle_brackets_in_a_subtitle_are_not_parsed_as_a_tag():
    assert read_sentences("a.srt", file_builders.build_subtitles(["We grew <3% and owe >70%."], "srt")) == [
        ("body", "We grew <3% and owe >70%.")
    ]


def format_run(text, properties):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def build_page(body):
    return f"<html><body><article><h1>Speech</h1>{body}</article></body></html>".encode()


def build_superscript_pdf(before, superscript, after):
    return file_builders.build_pdf(
        [[f"{before}) Tj /F1 5 Tf 3 Ts ({superscript}) Tj /F1 9 Tf 0 Ts ({after}"]]
    )


SUPERSCRIPT_WRITERS = {
    "html": lambda before, superscript, after: build_page(f"<p>{before}<sup>{superscript}</sup>{after}</p>"),
    "md": lambda before, superscript, after: f"{before}<sup>{superscript}</sup>{after}".encode(),
    "pdf": build_superscript_pdf,
    "docx": lambda before, superscript, after: file_builders.build_docx(
        [
            build_run_xml(before)
            + format_run(superscript, '<w:vertAlign w:val="superscript"/>')
            + build_run_xml(after)
        ]
    ),
}


@pytest.mark.parametrize("suffix", SUPERSCRIPT_WRITERS)
@pytest.mark.parametrize(
    ("before", "superscript", "expected"),
    [
        ("R740", "12", "R740"),
        ("R5m", "2", "R5m"),
        ("the ferry", "a", "the ferry"),
        ("40 boats", "3,4", "40 boats"),
        ("900 m", "2", "900 m²"),
        ("the 21", "st", "the 21st"),
    ],
)
def test_superscript_is_kept_unless_it_is_a_footnote_mark(suffix, before, superscript, expected):
    text = read_document(
        f"a.{suffix}", SUPERSCRIPT_WRITERS[suffix](f"We will get {before}", superscript, " by May.")
    )

    assert f"We will get {expected} by May." in text.text
    assert any("Footnote marks (1)" in warning for warning in text.warnings) == (expected == before)


@pytest.mark.parametrize(
    "mark",
    [
        "⁷",
        "[7]",
        '<a href="#fn7">7</a>',
        '<sup><a href="#fn7">[7]</a></sup>',
        '<span style="vertical-align: super">7</span>',
    ],
)
def test_footnote_reference_is_not_appended_to_a_number(mark):
    assert (
        read_sentences("a.html", build_page(f"<p>We will pay R740{mark} by May.</p>"))[-1][1]
        == "We will pay R740 by May."
    )


@pytest.mark.parametrize(
    ("name", "data"),
    [
        (
            "a.docx",
            file_builders.build_docx(
                [
                    build_run_xml("We will buy ")
                    + format_run("90", "<w:dstrike/>")
                    + build_run_xml(" 40 boats.")
                ]
            ),
        ),
        ("a.html", build_page("<p>We will buy <del>90</del> 40 boats.</p>")),
        (
            "a.html",
            build_page('<p>We will buy <b style="text-decoration: line-through">90</b> 40 boats.</p>'),
        ),
        ("a.md", b"We will buy ~~90~~ 40 boats."),
    ],
    ids=["docx", "del", "style", "md"],
)
def test_struck_out_text_is_omitted_with_a_message(name, data):
    assert read_sentences(name, data)[-1] == ("body", "We will buy 40 boats.")
    assert read_document(name, data).warnings == ["Struck-out passages (1) were left out, as in '90'."]


def test_ttml_paragraphs_are_read_at_any_depth():
    body = "<div><p>We will</p><div><p>not <span>sell</span><br/>the</p></div></div><div><p>ferry.</p></div>"

    assert read_sentences(
        "a.ttml", f'<tt xmlns="http://www.w3.org/ns/ttml"><body>{body}</body></tt>'.encode()
    ) == [("body", SENTENCE)]


def test_a_date_between_the_title_and_the_body_is_read():
    body = (
        f'<p>Posted on 9 February 2031</p><div class="field-type-text-with-summary"><p>{SENTENCE}</p></div>'
    )

    assert (
        read_document("a.html", build_page(body)).text == f"Speech\n\nPosted on 9 February 2031\n\n{SENTENCE}"
    )


@pytest.mark.parametrize(
    ("css", "is_struck_out"),
    [
        (".old{text-decoration:line-through}", True),
        ("<!-- @font-face{font-family:A} b, SPAN.old {TEXT-DECORATION: underline line-through} -->", True),
        ("@media screen{p > #count{text-decoration-line:line-through}}", True),
        ("p *{text-decoration:line-through}", True),
        ("span.old{text-decoration:line-through} .old{text-decoration:none}", True),
        (".old{text-decoration:line-through!important} #count{text-decoration:none}", True),
        ("p:::{text-decoration:none} .old{text-decoration:line-through}", True),
        (".old{text-decoration:line-through} .body{text-decoration:none}", False),
        ("li .old, .older, .old:hover, .old::after{text-decoration:line-through}", False),
        ("@media print{.old{text-decoration:line-through}}", False),
        ("/* .old{text-decoration:line-through} */", False),
    ],
)
def test_the_css_cascade_decides_what_is_struck_out(css, is_struck_out):
    body = '<p>We will buy <span id="count" class="old body">90 </span>boats.</p>'

    text = read_document("a.html", build_page(f"<style>{css}</style>{body}"))

    assert ("We will buy boats." if is_struck_out else "We will buy 90 boats.") in text.text
    assert bool(text.warnings) == is_struck_out


def test_a_css_class_marks_a_superscript_unless_an_inline_style_overrides_it():
    body = (
        '<p>We pay R74<i class="up">3</i> for <i class="up" style="vertical-align:baseline">9</i> oars.</p>'
    )

    text = read_document("a.html", build_page("<style>.up{vertical-align:super}</style>" + body))

    assert "We pay R74 for 9 oars." in text.text


@pytest.mark.parametrize("suffix", SUPERSCRIPT_WRITERS)
@pytest.mark.parametrize(
    ("base", "exponent"),
    [("10", "9"), ("2", "20"), ("10", "-4"), ("10", "2.5"), ("R7 x 10", "8"), ("4500 x 10", "3")],
)
def test_exponent_is_kept_and_not_parsed_as_an_amount(suffix, base, exponent):
    data = SUPERSCRIPT_WRITERS[suffix](f"We will get {base}", exponent, " tons by May.")

    sentence = read_sentences(f"a.{suffix}", data)[-1][1]

    assert sentence == f"We will get {base}^{exponent} tons by May."
    assert find_amounts(sentence) == []


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10⁻⁴", "10^-4"),
        ("10<sup>−4</sup>", "10^-4"),
        ("210<sup>4</sup>", "210"),
        ("10<sup>1</sup>", "10"),
        ('10<sup><a href="#fn4">4</a></sup>', "10"),
        ('10<a href="#fn4"><sup>4</sup></a>', "10"),
    ],
)
def test_an_exponent_is_distinguished_from_a_footnote_mark(markup, expected):
    page = build_page(f"<p>We will get {markup} tons by May.</p>")

    assert read_sentences("a.html", page)[-1][1] == f"We will get {expected} tons by May."

from datetime import date

import pytest

from sona_assets.errors import SonaError
from sona_assets.formats.documents import ExtractedText
from sona_assets.ingest.bylines import extract_speaker_name
from sona_assets.ingest.speakers import SpeakerRegistry, Term, find_term, load_terms_of_office
from sona_assets.ingest.speech_metadata import resolve_date
from sona_assets.text.dates import find_date, parse_date_column, parse_year_range

TERMS = [Term("Quill", "Mr Bram Adair Quill", date(2030, 5, 1), date(2033, 5, 1), is_open=False)]
REGISTRY = SpeakerRegistry(
    TERMS, [("Tarn", "President Ada Tarn"), ("Ivo Lune", None), ("van Osk", "Noor van Osk")]
)


def test_open_term_does_not_cover_future_dates():
    assert find_term(date(2030, 2, 9), load_terms_of_office()) is None


@pytest.mark.parametrize(
    ("name", "speaker"),
    [
        *[
            (name, "Quill")
            for name in ("Mr Quill", "B. Quill", "Quill, Bram", "BA QUILL", "H.E. Adair Quill")
        ],
        *[
            (name, "Tarn")
            for name in ("Ms Tarn", "TARN, A.", "Deputy President Ada Tarn", "Ada Tarn, President")
        ],
        *[(name, "van Osk") for name in ("Dr N van Osk", "Van Osk, Noor")],
        ("Lune", "Ivo Lune"),
        *[
            (name, name)
            for name in ("Mrs Quill", "Cora Quill", "Ada Lune-Tarn", "Ivo Lune Jr.", "Ivo Marten Lune")
        ],
    ],
)
def test_name_variants_resolve_to_one_speaker_and_namesakes_do_not(name, speaker):
    assert REGISTRY.resolve_speaker(name, is_label=True) == speaker


def test_ambiguous_surname_raises_an_error():
    with pytest.raises(SonaError, match="may be Ivo Lune or Sela Lune"):
        SpeakerRegistry([], [("Ivo Lune", None), ("Sela Lune", None)]).resolve_speaker("Lune", is_label=True)


@pytest.mark.parametrize(
    ("heading", "file", "expected"),
    [
        ("President Noor Vesper: 2037 State of the Nation Address", "a.txt", "Vesper"),
        ("N Vesper: State of the Nation Address", "a.txt", "Vesper"),
        ("State of the Nation Address by His Excellency Noor van der Lyn, President", "a.txt", "van der Lyn"),
        ("Address by President Noor Vesper in memory of Ada Tarn", "a.txt", "Vesper"),
        ("STATE OF THE NATION ADDRESS BY PRESIDENT NOOR VESPER", "a.txt", "Vesper"),
        ("Remarks by Deputy Minister Noor Vesper at the Ferry Summit", "a.txt", "Vesper"),
        ("Speech by the Minister of Ports and Roads, Ms Noor Vesper, Oldport", "a.txt", "Vesper"),
        ("Address by the President of the Republic of Tarnia, Noor Vesper", "a.txt", "Vesper"),
        (
            "Address by the Minister of Ports, Roads and Ferries, Mr Noor Vesper, at Oldport",
            "a.txt",
            "Vesper",
        ),
        ("Address by the Minister of Ports, Roads and Ferries, Noor Vesper", "a.txt", "Vesper"),
        ("Speech by Minister of Ports Noor Vesper Marking Ferry Day", "a.txt", "Vesper"),
        ("Lecture by Adv Noor Vesper SC", "a.txt", "Vesper"),
        ("Minister Noor Vesper: Address by President Quill is welcome", "a.txt", "Vesper"),
        ("Statement by the Department of Ports", "a.txt", None),
        ("Ports vote - Premier Noor Vesper", "a.txt", "Vesper"),
        ("Reply to President Quill by Noor Vesper", "a.txt", "Vesper"),
        ("Keynote address by Cora Quill", "a.txt", "Cora Quill"),
        ("Quill's SONA 2031", "a.txt", "Quill"),
        ("Tribute to President Bram Quill", "a.txt", None),
        ("Response to the address by President Quill", "a.txt", None),
        ("Speech at the dinner hosted by President Quill", "a.txt", None),
        ("The Bram Quill Lecture", "quill day.txt", None),
        ("State of the Nation Address, Bram Quill Bay", "a.txt", None),
        ("State of the Nation Address by the President of the Republic", "a.txt", None),
        ("Address by the Deputy President", "a.txt", None),
        ("Venue: State of the Nation Address, City Hall", "a.txt", None),
        ("Published by Island Gazette", "a.txt", None),
        ("9 February 2037", "2037_post_elections_Vesper.txt", "Vesper"),
        ("9 February 2037", "sona quill final.txt", "Quill"),
        ("9 February 2037", "2037_Transcript.txt", None),
        ("9 February 2037", "2037-02-09_Education.txt", None),
        ("9 February 2037", "2037-02-09_Water.txt", None),
        ("9 February 2037", "2037-02-09_Johannesburg.txt", None),
        ("9 February 2037", "2037-02-09_du_Lyn.txt", "du Lyn"),
        ("Address by the President of the Tarnian Council", "a.txt", None),
        ("Statement by the Tarnian Harbour Board", "a.txt", None),
        ("Statement by Ferrocor Holdings", "a.txt", None),
        ("Premier Housing Summit", "a.txt", None),
        ("Speech by Minister Noor Shepherd", "a.txt", "Shepherd"),
        ("Noor Vesper", "2037-02-09_Vesper.txt", "Vesper"),
    ],
)
def test_name_is_extracted_from_the_title_or_file_name(heading, file, expected):
    name = extract_speaker_name([heading], file, lambda name: bool(REGISTRY.find_speakers(name)))

    assert (name and REGISTRY.resolve_speaker(name, is_label=False)) == expected


@pytest.mark.parametrize(
    ("title", "file", "cell"),
    [
        ("Address on the flood, 3 May 2020", "2031-02-13.txt", ""),
        ("Remembering 3 May 2020", "2031-02-13.txt", ""),
        ("3 May 2020", "a.csv", "2031-02-13"),
        ("Oldport, Thursday 13 February 2031", "saved 2040-01-01.txt", ""),
        ("Speech on the anniversary of 3 May 2020, 13 February 2031", "a.txt", ""),
        ("Speech given on 13 February 2031 in Oldport", "a.txt", ""),
    ],
)
def test_stated_date_is_preferred_to_a_mentioned_date(title, file, cell):
    assert resolve_date(ExtractedText(file, "", date=cell), [title]) == date(2031, 2, 13)


@pytest.mark.parametrize(
    "title", ["Speech on the anniversary of 3 May 2020", "Speech on the 3 May 2020 flood"]
)
def test_mentioned_date_alone_raises_an_error(title):
    with pytest.raises(SonaError, match="mentions 2020-05-03"):
        resolve_date(ExtractedText("a.txt", ""), [title])


@pytest.mark.parametrize(
    "spelling",
    [
        "Thursday, 13 February 2031",
        "13th of Feb. 2031",
        "FEBRUARY 13, 2031",
        "sona_2031-02-13.txt",
        "2031/2/13 19:00",
        "20310213",
        "13.02.2031",
        "2/13/2031",
        "Thu Feb 13 19:00:00 +0000 2031",
    ],
)
def test_common_date_formats_are_parsed(spelling):
    assert set(find_date(spelling).values()) == {date(2031, 2, 13)}


def test_one_unambiguous_date_sets_the_order_of_its_column():
    assert parse_date_column(["01/02/2031", "13/02/2031", ""]) == [date(2031, 2, 1), date(2031, 2, 13), None]


def test_excel_serial_number_is_parsed_as_a_date():
    assert parse_date_column(["47892"]) == [date(2031, 2, 13)]


@pytest.mark.parametrize("text", ["2014-2018", " 2014 to 2018 ", "2014..2018", "2018–2014"])
def test_year_range_includes_both_years(text):
    assert parse_year_range(text) == range(2014, 2019)


def test_year_range_is_one_year_or_none_for_other_text():
    assert list(map(parse_year_range, ["2018", "2018-02", "Quill", ""])) == [
        range(2018, 2019),
        None,
        None,
        None,
    ]


def test_ambiguous_date_column_raises_an_error():
    with pytest.raises(SonaError, match="'01/02/2031' can be read two ways"):
        parse_date_column(["01/02/2031"])


@pytest.mark.parametrize("years_ahead", [1, 42])
def test_a_two_digit_year_is_never_in_the_future(years_ahead):
    year = date.today().year + years_ahead

    assert parse_date_column([f"20-Jan-{year % 100:02}", f"20 January {year}"]) == [
        date(year - 100, 1, 20),
        date(year, 1, 20),
    ]


@pytest.mark.parametrize("name", ["President Ada M. Tarn", "Ms Noor Osk"])
def test_possible_variant_of_a_known_name_raises_an_error(name):
    with pytest.raises(SonaError, match="or a new speaker"):
        REGISTRY.resolve_speaker(name, is_label=False)


def test_the_subject_in_a_file_name_is_not_a_speaker():
    assert (
        extract_speaker_name([], "2037-02-09_Ferrocor.txt", lambda _: False, "We will sell Ferrocor.") is None
    )


def test_a_name_above_an_office_is_the_speaker():
    titles = ["Noor Vesper", "President of the Tarnian Commission"]

    assert extract_speaker_name(titles, "a.txt", lambda _: False) == "Noor Vesper"


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("Vesper", "Vesper"),
        ("Ms_Vesper", "Ms Vesper"),
        ("N_Vesper", "N Vesper"),
        ("Minister_Noor_Vesper", "Minister Noor Vesper"),
        ("Noor_van_Lyn_Speech", "Noor van Lyn"),
        ("Noor_Vesper", None),
        ("Oldport_Rally", None),
        ("Bosberaad_Remarks", None),
        ("Transcript_Uncorrected", None),
        ("Premier_Indaba", None),
        ("DA_Indaba", None),
    ],
)
def test_a_new_speaker_in_a_file_name_needs_evidence_of_a_person(stem, expected):
    assert extract_speaker_name([], f"2037-02-09_{stem}.txt", lambda _: False) == expected

import time
from datetime import date, timedelta

import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.promises.deadlines import find_deadline
from sona_assets.promises.periods import SEPTEMBER
from sona_assets_tests.helpers.number_rendering import render_cardinal, render_ordinal

SPEECH_DATE = date(2031, 2, 13)
FUTURE_DATES = st.dates(SPEECH_DATE, date(2060, 12, 31))
DATE_TEMPLATES = st.sampled_from(
    [
        "{date.day} {date:%B %Y}",
        "{date.day} {date:%b %Y}",
        "{date:%B} {date.day}, {date.year}",
        "{date:%Y-%m-%d}",
        "the {date.day}th of {date:%B %Y}",
        "the {ordinal} of {date:%B %Y}",
        "{date:%B} {ordinal} {date.year}",
        "{date:%A}, {date:%B} the {ordinal}, {date.year}",
    ]
)


def render_date(day, template):
    return template.format(date=day, ordinal=render_ordinal(day.day))


def get_due_date(phrase):
    deadline = find_deadline(f"We will open the ferry {phrase}.", SPEECH_DATE)
    return deadline and deadline.due_on


@pytest.mark.parametrize(
    ("phrase", "due_on"),
    [
        ("by mid-2031", "2031-06-30"),
        ("by 2035", "2035-12-31"),
        ("within six months", "2031-08-13"),
        ("over the next three years", "2034-02-13"),
        ("in the next 100 days", "2031-05-24"),
        ("within three to 12 months", "2032-02-13"),
        ("this year", "2031-12-31"),
        ("by next year", "2032-12-31"),
        ("in the coming year", "2032-02-13"),
        ("next month", "2031-03-31"),
        ("by the end of March 2032", "2032-03-31"),
        ("on the 1st of May this year", "2031-05-01"),
        ("before August 15, 2033", "2033-08-15"),
        ("by September next year", "2032-09-30"),
        ("by January", "2032-01-31"),
        ("in the first quarter of 2031", "2031-03-31"),
        ("by the end of the next financial year", "2032-03-31"),
        ("by 2033/34", "2034-03-31"),
        ("within a year and a half", "2032-08-13"),
        ("before March 2032", "2032-02-29"),
        ("before 2035", "2034-12-31"),
        ("by Q3 2031", "2031-09-30"),
        ("by 31/12/2031", "2031-12-31"),
        ("in the first 100 days", "2031-05-24"),
        ("from this year to 2036", "2036-12-31"),
        ("over the period 2032 to 2036", "2036-12-31"),
        ("during the course of the coming year", "2032-02-13"),
        ("between 3 and 9 June", "2031-06-09"),
        ("from November 2032 to March", "2033-03-31"),
        ("within two and a half months", "2031-04-28"),
        ("within two years and six months", "2033-08-13"),
        ("in a fortnight", "2031-02-27"),
        ("by the end of next quarter", "2031-06-30"),
        ("by the third quarter next year", "2032-09-30"),
        ("by the end of the first half of 2033", "2033-06-30"),
        ("by the middle of this month", "2031-02-15"),
        ("by month-end", "2031-02-28"),
        ("by next January", "2032-01-31"),
        ("in the coming months", "None"),
    ],
)
def test_a_deadline_is_resolved_against_the_day_of_the_speech(phrase, due_on):
    deadline = find_deadline(f"We will open the ferry {phrase}, as planned.", SPEECH_DATE)

    assert (deadline.text, str(deadline.due_on)) == (phrase, due_on)


@pytest.mark.parametrize(
    "phrase",
    [
        "that we promised in 2029",
        "for every child who turns 18 in 2035",
        "that we promised earlier this year",
        "which was closed in September",
        "that we promised three years ago",
        "within three months after the vote",
        "for the 2040 Games",
        "and grow by 2050 buses",
        "by 01/02/2033",
        "by 31 February 2032",
        "within 99999999999 years",
        "from 1 April",
        "starting in 2033",
        "as of next month",
        "with effect from July 2032",
        "by June of the following year",
        "within a year or two",
        "three months before 2035",
        "by March twenty forty",
        "that was promised in October",
        'under the slogan "a boat for all by next year"',
    ],
)
def test_past_start_and_unparsable_dates_are_not_deadlines(phrase):
    deadline = find_deadline(f"We will open the ferry {phrase}.", SPEECH_DATE)

    assert deadline is None


def test_firm_deadline_is_preferred_and_undated_text_resolves_only_absolute_dates():
    assert find_deadline("This year we will start, and finish by 2035.", SPEECH_DATE).text == "by 2035"
    assert find_deadline("We will finish by 2035.", None).due_on == date(2035, 12, 31)
    assert find_deadline("We will finish next year.", None).due_on is None
    assert find_deadline("We will finish in fiscal year 2033.", SPEECH_DATE, SEPTEMBER).due_on == date(
        2033, 9, 30
    )


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("We said that we would finish by March, and we will do better.", None),
        ("By March we had built six piers, and we will build more.", None),
        ("Fishing permits will be issued within 30 days.", None),
        ("We will pay our suppliers within 30 days.", None),
        ("We will repair the piers that were damaged within six months.", date(2031, 8, 13)),
        ("The pier was closed, but by May we will reopen it.", date(2031, 5, 31)),
        ("Next year we will open the pier in October.", date(2032, 10, 31)),
        ("We will raise the fleet from 40 boats in 2031 to 90 in 2035.", date(2035, 12, 31)),
        ("Next month, on the 9th of March, we will open the pier.", date(2031, 3, 9)),
        ("Next month, on the 9th, we will open the pier.", None),
        ("I have given the pilots 30 days to report.", date(2031, 3, 15)),
    ],
)
def test_date_is_resolved_in_the_context_of_its_clause(sentence, expected):
    deadline = find_deadline(sentence, SPEECH_DATE)

    assert (deadline and deadline.due_on) == expected


@given(FUTURE_DATES, DATE_TEMPLATES, st.sampled_from(["by", "on", "no later than"]))
def test_date_round_trips(day, template, preposition):
    assert get_due_date(f"{preposition} {render_date(day, template)}") == day


@given(FUTURE_DATES, DATE_TEMPLATES, st.sampled_from(["from", "starting on", "as of", "with effect from"]))
def test_start_date_is_never_a_deadline(day, template, preposition):
    assert get_due_date(f"{preposition} {render_date(day, template)}") is None


@given(
    FUTURE_DATES,
    st.integers(1, 2_000),
    DATE_TEMPLATES,
    st.sampled_from(["from {} to {}", "between {} and {}", "from {} until {}", "from {} - {}"]),
)
def test_range_is_due_at_its_end(first_day, day_count, date_template, range_template):
    last_day = first_day + timedelta(days=day_count)
    phrase = range_template.format(
        render_date(first_day, date_template), render_date(last_day, date_template)
    )

    assert get_due_date(phrase) == last_day


@given(
    st.integers(2, 400),
    st.sampled_from(["days", "weeks", "months", "years"]),
    st.sampled_from([str, render_cardinal]),
    st.sampled_from(["within {}", "over the next {}", "{} from now", "within one to {}"]),
)
def test_duration_round_trips(count, unit, render, template):
    assert get_due_date(template.format(f"{render(count)} {unit}")) == SPEECH_DATE + relativedelta(
        **{unit: count}
    )


@pytest.mark.parametrize("token", ["by ", "by 2035 ", "the end of May to ", "one ", '"we said '])
def test_long_input_takes_linear_time(token):
    start_time = time.process_time()

    find_deadline(token * (100_000 // len(token)) + "next year", SPEECH_DATE)

    assert time.process_time() - start_time < 5

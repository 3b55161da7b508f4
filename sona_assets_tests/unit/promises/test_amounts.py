import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sona_assets.text.amounts.extraction import compute_weight, find_amounts
from sona_assets.text.normalization import normalise_text
from sona_assets_tests.helpers.number_rendering import SCALES, UNITS, render_cardinal

LARGE_SCALES = st.sampled_from(["million", "billion", "trillion"])
UNIT_TEMPLATES = st.sampled_from(
    [("{} rand", "rand"), ("{} US dollars", "dollars"), ("{} megawatts", "MW"), ("{} lanterns", "lanterns")]
)


def parse_phrase(phrase):
    amounts = find_amounts(normalise_text(f"In 2031 the island counted {phrase} in all."))
    return [(amount.value, amount.value_max, amount.unit) for amount in amounts]


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("R1,5 billion", 1.5e9, "rand"),
        ("R1.5-billion", 1.5e9, "rand"),
        ("R2,345 billion", 2.345e9, "rand"),
        ("R 12bn", 12e9, "rand"),
        ("R350", 350, "rand"),
        ("US$50 million", 50e6, "dollars"),
        ("$1,234 million", 1.234e9, "dollars"),
        ("six dollars and forty cents", 6.4, "dollars"),
        ("Rs. 5,000 crore", 5e10, "rupees"),
        ("N$7 million", 7e6, "Namibian dollars"),
        ("7 million Namibian dollars", 7e6, "Namibian dollars"),
        ("Z$7 million", 7e6, "Z$"),
        ("Ksh80 billion", 8e10, "Kenyan shillings"),
        ("KSh. 80", 80, "Kenyan shillings"),
        ("80 million US$", 8e7, "dollars"),
        ("CHF 90", 90, "Swiss francs"),
        ("N40 billion", 4e10, "Nigerian nairas"),
        ("two trillion yen", 2e12, "Japanese yen"),
        ("80 million pounds", 8e7, "pounds"),
        ("5 500 additional ferry pilots", 5_500, "ferry pilots"),
        ("62.000 lanterns", 62_000, "lanterns"),
        ("two lakh fifty thousand homes", 250_000, "homes"),
        ("180 small and rural schools", 180, "small and rural schools"),
        ("2 000 MW", 2_000, "MW"),
        ("5,6 per cent", 5.6, "per cent"),
        ("half a percentage point", 0.5, "percentage points"),
        ("minus four percent", -4, "per cent"),
        ("-0.7%", -0.7, "per cent"),
        ("-R3 billion", -3e9, "rand"),
    ],
)
def test_amount_has_its_text_value_and_unit(text, value, unit):
    (amount,) = find_amounts(f"In 2031 the island counted {text} in all.")

    assert (amount.text, amount.value, amount.value_max, amount.unit) == (text, value, None, unit)


@pytest.mark.parametrize(
    "sentence",
    [
        "By 31 March 2031, under Act 71 of 1991, Phase 2 will start in District Six.",
        "Over the next three years, 18 months and two centuries, one of us will fight COVID-19 at the G20.",
        "Two thirds of Grade 12 learners met on the 1st of May in 2030/31.",
        "Trucks use the N4, R44 and R555, and R72 Coast Road, to reach COP 30.",
        "Work on R44 has begun, and R555 will be widened.",
        "Three in ten pilots, 7 out of 8 ferries and 4 per 1 000 boats failed.",
        "Several hundred thousand gulls saw twenty-first century ships.",
        "It cost R4 billon, or $1,234 billion, or R6 or so million, or 12,34,5 euros.",
        "The 80-80-80 targets are for boats that weigh 900 pounds.",
    ],
)
def test_labels_ratios_and_unparsable_expressions_are_not_amounts(sentence):
    assert find_amounts(sentence) == []


@pytest.mark.parametrize(
    ("phrase", "expected_values"),
    [
        ("a rise from 5% to 7%", [5, 7]),
        ("a fall from R30 to R20 billion", [30e9, 20e9]),
        ("a rise from 300 000 to 2 million homes", [3e5, 2e6]),
        ("a rise by R10 to R500", [10, 500]),
        ("R5 million to 300 schools", [5e6, 300]),
        ("€40m and £3.2 million", [40e6, 3.2e6]),
        ("R5 million and three ferries", [5e6, 3]),
        ("the R350 grant and the R90 a month", [350, 90]),
        ("100, 200 and 300 schools", [300]),
        ("growth - 5%, plus or minus 2%", [5, 2]),
    ],
)
def test_separate_amounts_are_not_a_range(phrase, expected_values):
    assert [row[:2] for row in parse_phrase(phrase)] == [(value, None) for value in expected_values]


def test_bullet_is_not_a_sign():
    assert [amount.value for amount in find_amounts("-R5 million for piers")] == [5e6]


def test_weight_uses_the_largest_magnitude():
    weights = [compute_weight(*find_amounts(f"It is {text}.")) for text in ("R9bn", "-R9bn", "R1-9bn")]

    assert weights == [weights[0]] * 3


@given(
    st.integers(0, 10**12),
    st.integers(1, 99),
    st.sampled_from([(",", "."), (", ", "."), (" ", ","), (" ", "."), (".", ","), ("'", "."), ("", ",")]),
)
def test_digits_round_trip(integer, cents, separators):
    group_separator, decimal_mark = separators
    text = f"{integer:,}".replace(",", group_separator) + f"{decimal_mark}{cents:02}"

    assert parse_phrase(f"R{text}") == [(float(f"{integer}.{cents:02}"), None, "rand")]


@given(st.integers(1_000, 10**12), st.sampled_from([",", " ", ", ", "."]))
def test_grouped_count_round_trips(number, separator):
    assert parse_phrase(f"{number:,} boats".replace(",", separator)) == [(number, None, "boats")]


@given(
    st.integers(2, 10**13) | st.integers(2, 10**4),
    st.sampled_from([" and ", " "]),
    st.sampled_from("- "),
    UNIT_TEMPLATES,
    st.booleans(),
)
def test_words_round_trip(number, conjunction, hyphen, unit_template, is_negative):
    template, unit = unit_template
    separator = ", " if conjunction == " and " and hyphen == "-" else " "
    text = render_cardinal(number, conjunction=conjunction, hyphen=hyphen, separator=separator)

    rows = parse_phrase(template.format(f"minus {text}" if is_negative else text))

    assert rows == [(-number if is_negative else number, None, unit)]


@given(st.integers(0, 999), st.integers(1, 99), LARGE_SCALES, st.sampled_from([".", ",", ", ", " ,", None]))
def test_scaled_decimal_round_trips(integer, decimals, scale, decimal_mark):
    spoken_decimals = " ".join(UNITS[int(digit)] for digit in str(decimals))
    spoken_text = f"{render_cardinal(integer)} point {spoken_decimals}"
    text = f"{integer}{decimal_mark}{decimals}" if decimal_mark else spoken_text
    expected = float(f"{integer}.{decimals}") * SCALES[scale]

    assert parse_phrase(f"{text} {scale} rand") == [(pytest.approx(expected), None, "rand")]


@given(
    st.integers(1, 99),
    LARGE_SCALES,
    st.sampled_from([("a half", "1/2", "½", 0.5), ("three quarters", "3/4", "¾", 0.75)]),
)
def test_fractions_round_trip(integer, scale, fraction):
    name, digits, character, value = fraction
    cardinal = render_cardinal(integer)
    mixed_numbers = [
        f"{cardinal} and {name} {scale}",
        f"{cardinal} {scale} and {name}",
        f"{integer} {digits} {scale}",
        f"{integer}{character} {scale}",
    ]

    for text in mixed_numbers:
        assert parse_phrase(f"{text} euros") == [((integer + value) * SCALES[scale], None, "euros")]
    assert parse_phrase(f"{name} of a {scale} euros") == [(value * SCALES[scale], None, "euros")]


@given(
    st.integers(10, 499),
    st.integers(1, 500),
    LARGE_SCALES,
    st.sampled_from(
        [
            "R{low}-{high} {scale}",
            "R{low} - R{high} {scale}",
            "R{low} {scale} to R{high} {scale}",
            "between {low} and {high} {scale} rand",
            "between {low_words} {scale} and {high_words} {scale} rand",
            "{low_words} to {high_words} {scale} rand",
            "sums ranging from R{low} to R{high} {scale}",
        ]
    ),
)
def test_range_round_trips_as_one_amount(low, width, scale, template):
    high = low + width
    words = {"low_words": render_cardinal(low), "high_words": render_cardinal(high)}

    rows = parse_phrase(template.format(low=low, high=high, scale=scale, **words))

    assert rows == [(low * SCALES[scale], high * SCALES[scale], "rand")]


@given(st.integers(1_000, 10**9), st.integers(1, 10**9))
def test_range_in_words_is_parsed_correctly_or_omitted(low, width):
    rows = parse_phrase(f"between {render_cardinal(low)} and {render_cardinal(low + width)} boats")

    assert rows in ([], [(low, low + width, "boats")])


@given(st.lists(st.sampled_from([*UNITS[:4], "twenty", *SCALES, "point five", "7", "2,5"]), min_size=1))
def test_no_part_of_an_expression_is_reported(tokens):
    phrase = f"{' '.join(tokens)} rand"

    assert [amount.text for amount in find_amounts(f"It cost {phrase}.")] in ([], [phrase])


@given(
    st.lists(st.sampled_from([*"0159,. -$R%/", "one", "hundred", "million", " and ", " a ", "half", " to "]))
)
def test_amount_text_is_at_its_offset(tokens):
    text = "".join(tokens)

    assert all(text[amount.start :].startswith(amount.text) for amount in find_amounts(text))


@pytest.mark.parametrize("token", ["1", "1,", "one hundred and ", "R5 to ", "half a "])
def test_long_input_takes_linear_time(token):
    start_time = time.process_time()

    find_amounts(token * (100_000 // len(token)))

    assert time.process_time() - start_time < 5

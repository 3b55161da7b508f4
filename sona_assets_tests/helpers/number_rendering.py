"""Render known numbers as English words, independently of the parser under test."""

UNITS = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
]
TENS = dict(enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2))
SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 10**3, "hundred": 100}
IRREGULAR_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}


def render_cardinal(number, *, conjunction=" and ", hyphen="-", separator=" "):
    if number < 20:
        return UNITS[number]
    if number < 100:
        return TENS[number // 10] + (hyphen + UNITS[number % 10] if number % 10 else "")
    style = {"conjunction": conjunction, "hyphen": hyphen, "separator": separator}
    name, scale = next((name, scale) for name, scale in SCALES.items() if number >= scale)
    coefficient, remainder = divmod(number, scale)
    text = f"{render_cardinal(coefficient, **style)} {name}"
    if remainder:
        text += (conjunction if remainder < 100 else separator) + render_cardinal(remainder, **style)
    return text


def render_ordinal(number):
    tens, hyphen, last = render_cardinal(number).rpartition("-")
    return tens + hyphen + IRREGULAR_ORDINALS.get(last, last.replace("ty", "tie") + "th")

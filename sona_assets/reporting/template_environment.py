"""The Jinja environment of the pages and charts, with its filters and constants."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from sona_assets.prediction import formatting as prediction_formatting
from sona_assets.reporting import charts
from sona_assets.reporting.brief_items import TERM_SECTIONS, TOPIC_SECTIONS
from sona_assets.retrieval.highlighting import highlight_spans, highlight_terms, split_at_spans
from sona_assets.text import formatting
from sona_assets.text.segmentation.paragraph_types import PROSE_KINDS

# An imported batch can have 100,000 rows, too many for a page.
MAX_SENTENCES_SHOWN = 5_000
MAX_QUOTES_SHOWN = 12
_WEB_URL_PATTERN = re.compile(r"(?i)https?://[^\s<>]+")
# Display text for stored column values.
_VALUE_LABELS = {
    "stand-in": "proxy model",
    "replayed recipe": "champion's settings, retrained",
    "degraded": "accuracy dropped",
    "works": "accuracy as expected",
    "page furniture": "too much boilerplate",
    "a stranger's words": "does not match its speaker",
}


@cache
def get_template_environment() -> Environment:
    loader = PackageLoader("sona_assets.reporting")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "percent": lambda fraction, digits=0: "" if fraction is None else f"{fraction:.{digits}%}",
        "score": lambda value: "" if value is None else f"{value:.3f}",
        "number": "{:,}".format,
        "label": lambda value: _VALUE_LABELS.get(value, value),
        "quarantine_warning": lambda speech: formatting.format_quarantine_warning(speech).replace("`", ""),
        "speech_title": formatting.format_speech_title,
        "split_at_spans": split_at_spans,
        "long_date": formatting.format_long_date,
        "count_noun": formatting.format_count,
        "plural": formatting.pluralise_noun,
        "join_words": formatting.format_list,
        "hyperparameters": formatting.format_settings,
        "adapt_colour": charts.adapt_colour,
        "highlight_terms": highlight_terms,
        "highlight_spans": highlight_spans,
    }
    environment.tests["web_url"] = _WEB_URL_PATTERN.fullmatch
    environment.globals |= {
        "prose_kinds": PROSE_KINDS,
        "formatting": prediction_formatting,
        "topic_sections": TOPIC_SECTIONS,
        "term_sections": TERM_SECTIONS,
        "circle": charts.CIRCLE,
        "max_quotes_shown": MAX_QUOTES_SHOWN,
        "max_sentences_shown": MAX_SENTENCES_SHOWN,
    }
    return environment

"""Render a chart as a self-contained SVG file, with a line that credits its source."""

import re
from typing import Any

from sona_assets.reporting.template_environment import get_template_environment

_INVALID_XML_PATTERN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def render_svg(macro_name: str, credit: str | None, *arguments: Any) -> str:
    """Render the macro `macro_name` of chart.svg. `credit` is the corpus's, from `this_run`."""
    source = " ".join(filter(None, ["Source: sona.", credit]))
    module = get_template_environment().get_template("chart.svg").make_module({"source": source})
    return _INVALID_XML_PATTERN.sub(" ", str(getattr(module, macro_name)(*arguments)))

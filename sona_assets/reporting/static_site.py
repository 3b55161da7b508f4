"""Writes the static report: its pages, and each chart as an SVG file."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any

from sona_assets.atomic_write import write_bytes
from sona_assets.checklist.items import open_checklist
from sona_assets.reporting.charts import DARK_GREY, format_percent
from sona_assets.reporting.checklist_pages import render_checklist
from sona_assets.reporting.pages import PageRenderer
from sona_assets.reporting.style_page import StylePage
from sona_assets.reporting.svg_files import render_svg
from sona_assets.runtime import log_progress
from sona_assets.storage.cache import Cache
from sona_assets.storage.home import Home
from sona_assets.storage.warehouse import open_warehouse
from sona_assets.versioning import compute_digest

# The file's stem, the name of the macro in chart.svg, the title, and the macro's other arguments.
type _ChartSpec = tuple[Any, ...]

_GAIN_COLOUR = "#0072B2"
_LOSS_COLOUR = "#D55E00"
# Half of a page's time is in DuckDB, which releases the GIL. Each batch has its own connection.
_THREAD_COUNT = 2
_PAGES_PER_BATCH = 10


def write_report(home: Home, speeches_version: str) -> list[Path]:
    """Write the report of `home`, and return the paths of its files.

    The speech pages take most of the time, and are reused if they were rendered from `speeches_version`.
    """
    speech_directory = home.reports / "speeches"
    checklist_directory = home.reports / "promises"
    chart_directory = home.reports / "charts"
    cache = Cache(home.cache)
    with open_warehouse(home) as warehouse, ThreadPoolExecutor(_THREAD_COUNT) as executor:
        renderer = PageRenderer(warehouse)
        style_page = StylePage(renderer)
        speech_paths = [speech_directory / f"{speech['speech_id']}.html" for speech in renderer.speeches]
        checklist_paths = [checklist_directory / path.name for path in speech_paths]
        render_by_path = {
            chart_directory / name: render
            for name, (_, render) in _list_chart_files(renderer, style_page).items()
        }
        render_by_path |= {
            chart_directory / "index.html": partial(render_chart_index, renderer),
            home.reports / "style.html": style_page.render_page,
            home.reports / "promises.html": renderer.render_promises,
            home.reports / "promises.csv": renderer.render_promises_csv,
            home.reports / "index.html": renderer.render_index,
        }
        if not cache.load("speech_pages", _digest_pages(speeches_version, home)):
            batches = batched(speech_paths, _PAGES_PER_BATCH, strict=False)
            written = chain.from_iterable(executor.map(partial(_write_speech_pages, home), batches))
            list(log_progress(written, "speeches' pages", len(speech_paths)))
        for path, render in log_progress(render_by_path.items(), "charts and pages"):
            write_bytes(path, render().encode(), durable=False)
    paths = [*speech_paths, *checklist_paths, *render_by_path]
    for stale_path in {*_list_speech_pages(home), *chart_directory.glob("*.svg")} - set(paths):
        stale_path.unlink()
    cache.save("speech_pages", _digest_pages(speeches_version, home), True)
    return paths


def render_chart_index(renderer: PageRenderer) -> str:
    return renderer.render_template(
        "charts.html", root="../", charts=_list_chart_files(renderer, StylePage(renderer))
    )


def _write_speech_pages(home: Home, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    """Write the pages `paths`, and the checklist of each."""
    with open_checklist(home) as checklist:
        renderer = PageRenderer(checklist.warehouse)
        items_by_speech = checklist.group_items([path.stem for path in paths])
        for path in paths:
            write_bytes(path, renderer.render_speech(path.stem).encode(), durable=False)
            page = render_checklist(renderer, path.stem, items_by_speech[path.stem])
            write_bytes(home.reports / "promises" / path.name, page.encode(), durable=False)
    return paths


def _list_speech_pages(home: Home) -> list[Path]:
    return sorted([*home.reports.glob("speeches/*.html"), *home.reports.glob("promises/*.html")])


def _digest_pages(version: str, home: Home) -> str:
    return compute_digest(
        version, [(path.name, path.stat().st_mtime_ns) for path in _list_speech_pages(home)]
    )


def _list_chart_files(
    renderer: PageRenderer, style_page: StylePage
) -> dict[str, tuple[str, Callable[[], str]]]:
    """Return each chart's title and a function that renders it, by file name."""
    files: dict[str, tuple[str, Callable[[], str]]] = {
        name: (title, partial(style_page.get_chart, name)) for name, title in style_page.chart_titles.items()
    }
    for name, macro_name, title, *arguments in chain(
        _list_model_charts(renderer), _list_corpus_charts(renderer)
    ):
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
        if f"{stem}.svg" in files:
            stem += f"-{len(files)}"
        files[f"{stem}.svg"] = (
            title,
            partial(render_svg, macro_name, renderer.run["credit"], title, *arguments),
        )
    return files


def _list_model_charts(renderer: PageRenderer) -> Iterator[_ChartSpec]:
    data = renderer.chart_data
    speakers = [row["speaker"] for row in renderer.speakers if row["n_modelled"]]
    for protocol, rows in data["leaderboard"].items():
        yield f"leaderboard {protocol}", "intervals", f"The leaderboard under {protocol}", rows
    for protocol, rows in data["confusion"].items():
        cells = {
            (row["speaker"], row["predicted"]): (
                format_percent(round(row["share"], 2)),
                DARK_GREY,
                row["share"],
            )
            for row in rows
        }
        title = f"Confusion matrix under {protocol}"
        yield f"confusion {protocol}", "heatmap", title, "True ↓  Predicted →", speakers, speakers, cells
    if data["leaderboard"]:
        legend = {name: (renderer.colours[name], renderer.shapes[name]) for name in speakers}
        yield "roc", "plot", "The champion's ROC curves", data["roc"], legend
        yield "calibration", "plot", "The champion's calibration", data["calibration"], {}
    if rows := data["resampling"]:
        changes = {
            (f"{row['features']} + {row['model']}", row["resampling"]): row["macro_f1_change"] for row in rows
        }
        cells = {
            key: (
                f"{100 * change:+.1f}",
                _GAIN_COLOUR if change > 0 else _LOSS_COLOUR,
                min(0.5, 10 * abs(change)),
            )
            for key, change in changes.items()
        }
        axes = (list(dict.fromkeys(names)) for names in zip(*changes, strict=True))
        yield "resampling", "heatmap", "Effect of resampling", "Points of macro-F1", *axes, cells


def _list_corpus_charts(renderer: PageRenderer) -> Iterator[_ChartSpec]:
    data, colours = renderer.chart_data, renderer.colours
    bars = [(row["speaker"], row["n_sentences"], colours[row["speaker"]]) for row in renderer.speakers]
    yield "speakers", "bars", "Sentences per speaker", bars
    for speaker, colour in colours.items():
        bars = [(row["term"], row["z_score"], colour) for row in data["distinctive"].get(speaker, [])]
        yield f"distinctive {speaker}", "bars", f"{speaker}: distinctive words, by z-score", bars[:20]
        top_terms = data["top_terms"].get(speaker, [])
        for size, kind in ((1, "words"), (2, "bigrams")):
            bars = [(row["term"], row["n_uses"], colour) for row in top_terms if row["size"] == size]
            yield f"{kind} {speaker}", "bars", f"{speaker}: top {kind}, times said", bars
    if len(renderer.speeches) > 1:
        has_speakers = renderer.speeches[0]["speaker"]
        legend = {name: (colours[name], renderer.shapes[name]) for name in colours if has_speakers}
        for name, chart in data["drift_charts"].items():
            yield f"drift {name}", "plot", f"Drift of {name}", chart, legend
        for charts in data["topics"].values():
            for topic, chart in charts.items():
                yield f"topic {topic}", "plot", f"Topic: {topic}", chart, legend

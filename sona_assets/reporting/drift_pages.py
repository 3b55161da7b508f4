"""A speech's drift page: the drift result and measures, above Evidently's charts and tests."""

from pathlib import Path

from sona_assets.atomic_write import write_bytes
from sona_assets.monitoring.alerts import get_report_path
from sona_assets.monitoring.measurements import ACCURACY, MODEL_MEASURES, TEXT_MEASURES, Measurements
from sona_assets.monitoring.text_quality import DEFECT_TYPES
from sona_assets.reporting.pages import render_page
from sona_assets.storage.cache import Cache
from sona_assets.storage.home import Home
from sona_assets.storage.state import HomeState
from sona_assets.versioning import compute_digest, get_product_version

_MAX_SPEAKERS_SHOWN = 10


def render_drift_page(home: Home, measurements: Measurements, speech_id: str) -> str:
    from sona_assets.monitoring.evidently_adapter import render_charts  # takes seconds to import

    measurement = measurements.by_speech[speech_id]
    case = measurements.build_report_input(speech_id)
    predicted_speakers = (
        case.current.groupby("sounds_like").text.agg(["size", "first"]).sort_values("size", ascending=False)
    )
    summary_html = render_page(
        "drift.html",
        speech=measurement.speech,
        result=measurement.drift_result,
        check=measurement.model_check,
        succession=_read_champion_comparison(home, speech_id),
        accuracy=measurement.measures.get(ACCURACY),
        drifts={
            name: measurement.measures[name]
            for name in (*TEXT_MEASURES, *MODEL_MEASURES)
            if name in measurement.measures
        },
        defects={name: measurement.measures[name] for name in DEFECT_TYPES},
        predicted_speakers=list(predicted_speakers.head(_MAX_SPEAKERS_SHOWN).itertuples()),
    )
    head, body = summary_html.split("<body>", 1)
    evidently_head, evidently_body = render_charts(case).split("</head>\n    <body>", 1)
    return f"{evidently_head}{head}</head>\n<body>{body}{evidently_body}".lstrip()


def write_drift_page(home: Home, measurements: Measurements, speech_id: str) -> Path:
    """Write the drift page of `speech_id` unless the stored one is current and complete. Return its path."""
    path = get_report_path(home, speech_id)
    cache = Cache(home.cache)
    cache_name = f"reports/{speech_id}"
    cache_key = compute_digest(
        measurements.by_speech[speech_id].version,
        _read_champion_comparison(home, speech_id),
        get_product_version(),
    )
    if not path.exists() or cache.load(cache_name, cache_key) != path.stat().st_size:
        write_bytes(path, render_drift_page(home, measurements, speech_id).encode())
        cache.save(cache_name, cache_key, path.stat().st_size)
    return path


def write_drift_pages(home: Home, measurements: Measurements, requested_ids: list[str]) -> dict[str, Path]:
    """Write the pages of `requested_ids` and of every alert, and return all pages' paths by speech id.

    Existing pages are updated, and those of removed speeches are deleted.
    """
    paths = {
        speech_id: write_drift_page(home, measurements, speech_id)
        for speech_id, measurement in measurements.by_speech.items()
        if speech_id in requested_ids
        or measurement.drift_result.is_alert
        or get_report_path(home, speech_id).exists()
    }
    for path in set(home.reports.glob("drift/*.html")) - set(paths.values()):
        path.unlink()
    return paths


def _read_champion_comparison(home: Home, speech_id: str) -> str | None:
    return (HomeState(home).succession_history.read() or {}).get(speech_id, {}).get("note")

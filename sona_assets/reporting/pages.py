"""Renders the pages of a warehouse, for both the static report and the web app."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from sona_assets.formats.writers import encode_csv
from sona_assets.modelling.inference.calibration import NEVER_CONFIDENT_MESSAGE
from sona_assets.reporting import charts
from sona_assets.reporting.brief import Brief
from sona_assets.reporting.brief_sections import read_query
from sona_assets.reporting.template_environment import (
    MAX_QUOTES_SHOWN,
    MAX_SENTENCES_SHOWN,
    get_template_environment,
)
from sona_assets.storage.warehouse import Row, Warehouse

_SEARCHES_QUERY = """
    select searches.* from searches inner join leaderboard using (experiment_id, protocol)
    where protocol = 'random' order by rank, searches.validation_macro_f1 desc"""
_MENTIONS_QUERY = """
    from thread_mentions where said_on is not null
    order by max(said_on) over (partition by thread_id) desc, thread_id, said_on, sentence_id"""


def render_page(template_name: str, root: str = "", is_served: bool = False, **context: Any) -> str:
    """Render `template_name`. `root` is the relative URL from that page to the report's directory."""
    defaults: dict[str, Any] = {
        "run": None,
        "colours": {},
        "shapes": {},
        "upload": None,
        "page_speech_id": None,
    }
    template = get_template_environment().get_template(template_name)
    return template.render(defaults | context, root=root, is_served=is_served)


@cache
def read_promises_script() -> str:
    """Return the inline script of the Promises page, exactly as the page embeds it."""
    return files("sona_assets.reporting").joinpath("templates/promises.js").read_text("utf-8")


class PageRenderer:
    def __init__(self, warehouse: Warehouse, **context: Any) -> None:
        self.warehouse = warehouse
        self.speeches = warehouse.fetch_rows("from speeches order by sequence")
        self.speakers = warehouse.fetch_rows("from speakers order by sequence")
        self.colours = charts.assign_colours([row["speaker"] for row in self.speakers])
        self.shapes = charts.assign_shapes(list(self.colours))
        self.timeline = charts.Timeline(self.speeches, self.colours)
        self.run = run = warehouse.fetch_rows("from this_run")[0]
        css_colours = {speaker: charts.adapt_colour(colour) for speaker, colour in self.colours.items()}
        self._context: dict[str, Any] = context | {"run": run, "colours": css_colours, "shapes": self.shapes}

    def render_template(self, template_name: str, **context: Any) -> str:
        return render_page(template_name, **self._context | context)

    def render_index(self, unpublished_speeches: Sequence[Row] = ()) -> str:
        fetch_rows = self.warehouse.fetch_rows
        brief = Brief(self.warehouse, self.speeches[-1])
        return self.render_template(
            "index.html",
            unpublished_speeches=unpublished_speeches,
            **self.chart_data,
            brief=brief,
            quotes=fetch_quoted_sentences(brief),
            speeches=self.speeches,
            speakers=self.speakers,
            searches=_group_rows("experiment_id", fetch_rows(_SEARCHES_QUERY)),
            drift={row["speech_id"]: row for row in fetch_rows("from drift")},
            corrections=fetch_rows("from corrections"),
            model_warnings=[NEVER_CONFIDENT_MESSAGE]
            if fetch_rows("from served where threshold is null")
            else [],
            entries={(row["part"], row["name"]): row["description"] for row in fetch_rows("from entries")},
            missing_addresses=fetch_rows("from missing_addresses order by all"),
        )

    @cached_property
    def chart_data(self) -> dict[str, Any]:
        """The rows and geometry of the index page's charts."""
        fetch_rows = self.warehouse.fetch_rows
        champion_join = "semi join (from leaderboard where is_champion) using (experiment_id, protocol)"
        leaderboard = _group_rows("protocol", fetch_rows("from leaderboard"))
        strictest_protocol = next(iter(leaderboard), None)
        roc_points, calibration_bins = (
            fetch_rows(
                f"from {table} {champion_join} where protocol = $1 order by {column}", strictest_protocol
            )
            for table, column in (("roc_curves", "true_positive_rate"), ("calibration", "confidence"))
        )
        return {
            "leaderboard": leaderboard,
            "confusion": _group_rows("protocol", fetch_rows(f"from confusion {champion_join}")),
            "roc": charts.build_roc_chart(_group_rows("speaker", roc_points), self.colours),
            "calibration": charts.build_calibration_chart(calibration_bins),
            "resampling": fetch_rows("from resampling_effects where protocol = 'random'"),
            "top_terms": _group_rows("speaker", fetch_rows("from top_terms")),
            "distinctive": _group_rows("speaker", fetch_rows("from distinctive_terms")),
            "topics": self._build_topic_charts(),
            "drift_charts": self._build_drift_charts(),
        }

    def render_speech(self, speech_id: str) -> str:
        index = [row["speech_id"] for row in self.speeches].index(speech_id)
        brief = Brief(self.warehouse, self.speeches[index])
        query = "from sentences where speech_id = $1 and position <= $2 order by position"
        return self.render_template(
            "speech.html",
            root="../",
            previous_speech=self.speeches[index - 1] if index else None,
            next_speech=self.speeches[index + 1] if index + 1 < len(self.speeches) else None,
            brief=brief,
            quotes=fetch_quoted_sentences(brief),
            sentences=self.warehouse.fetch_rows(query, speech_id, MAX_SENTENCES_SHOWN),
            corrections=self.warehouse.fetch_rows("from corrections where speech_id = $1", speech_id),
        )

    def render_promises(self) -> str:
        """Render the threads by topic in alphabetical order, the most recently mentioned first."""
        threads = _group_rows("thread_id", self.warehouse.fetch_rows(_MENTIONS_QUERY)).values()
        threads_by_topic = _group_rows(
            "topic",
            ({"topic": mentions[0]["topic"] or "Other", "mentions": mentions} for mentions in threads),
        )
        return self.render_template(
            "promises.html",
            speeches_by_speaker=_group_rows("speaker", reversed(self.speeches)),
            script=read_promises_script(),
            topics=dict(sorted(threads_by_topic.items(), key=lambda item: (item[0] == "Other", item[0]))),
            n_commitments=self.warehouse.fetch_rows("select count(*) as row_count from commitments")[0][
                "row_count"
            ],
        )

    def render_promises_csv(self) -> str:
        lines = encode_csv(*self.warehouse.fetch_batches(read_query("promises_export")))
        return "\ufeff" + b"".join(lines).decode()  # without a byte-order mark, Excel misreads accents

    def _build_topic_charts(self) -> dict[str, dict[str, charts.Chart]]:
        query = "select method, topic, speech_id, share from topic_airtime order by method desc, topic"
        return {
            method: {
                topic: self.timeline.build_share_chart(_index_by_speech(topic_rows, "share"))
                for topic, topic_rows in _group_rows("topic", method_rows).items()
            }
            for method, method_rows in _group_rows("method", self.warehouse.fetch_rows(query)).items()
        }

    def _build_drift_charts(self) -> dict[str, charts.Chart]:
        rows = self.warehouse.fetch_rows("from drift")
        return {
            name: self.timeline.build_chart(
                _index_by_speech(rows, f"{name}_score"),
                f"Change of {name}",
                thresholds=_index_by_speech(rows, f"{name}_threshold"),
            )
            for name in ("style", "topic")
        }


def fetch_quoted_sentences(brief: Brief) -> dict[str, Row]:
    id_lists = [item.evidence_ids for item in brief.all_items + brief.background_items]
    id_lists += [row["sentence_ids"] for row in brief.topics]
    sentence_ids = {sentence_id for ids in id_lists for sentence_id in ids[:MAX_QUOTES_SHOWN]}
    query = "from sentences where sentence_id in (select unnest(string_split($1, ' ')))"
    return {row["sentence_id"]: row for row in brief.warehouse.fetch_rows(query, " ".join(sentence_ids))}


def _group_rows(column: str, rows: Iterable[Row]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


def _index_by_speech(rows: list[Row], column: str) -> dict[str, float]:
    return {row["speech_id"]: row[column] for row in rows if row[column] is not None}

"""`sona predict`, and the terminal format of a prediction."""

import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from sona_assets.cli.options import format_option, home_option
from sona_assets.cli.output import ELAPSED_TIMER, bracket_spans, print_message, print_result, print_rows
from sona_assets.formats.writers import ColumnarRows, Row, flatten_probabilities, get_column, write_table
from sona_assets.prediction import formatting
from sona_assets.runtime import suspend_gc
from sona_assets.text.formatting import format_long_date

_MAX_LISTED_ITEMS = 8
_MAX_TEXT_WIDTH = 300


@click.command()
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="A file with one text per line, or a table; - is standard input.",
)
@click.option("--passage", is_flag=True, help="Predict one speaker for all the text, and one per segment.")
@click.option("--text-column", metavar="C", help="The table's column of texts.")
@click.option("--explain/--no-explain", default=None, help="Give evidence. [default: for up to 20 texts]")
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write a new .csv or .xlsx file."
)
@format_option
@home_option
def predict(
    texts: tuple[str, ...],
    file: str | None,
    passage: bool,
    text_column: str | None,
    explain: bool | None,
    output: Path | None,
    output_format: str,
    home_path: str | None,
) -> None:
    """Find each text in the stored speeches, or else predict the closest known speaker.

    For a table, the output has the input's columns followed by the predictions.

    Example: sona predict "We will leave no one behind."
    """
    if bool(texts) == bool(file):
        raise click.UsageError("Give either some text or --file.")
    with suspend_gc():
        from sona_assets.modelling.inference.calibration import NEVER_CONFIDENT_MESSAGE
        from sona_assets.prediction.predictor import Predictor

    predictor = Predictor.load(home_path)
    if file == "-" and sys.stdin.isatty():  # the command is waiting for the user to type
        ELAPSED_TIMER.stop()
    texts = tuple(text.encode(errors="replace").decode() for text in texts)  # a terminal may send any bytes
    batches: Iterable[Sequence[Any]]
    if passage:
        batches = [[predictor.predict_passage(_read_passage(file) if file else "\n".join(texts))]]
    elif not file:
        batches = predictor.stream(texts, explain)
    else:
        from sona_assets.prediction.file_input import is_table, predict_table, read_lines

        if text_column or is_table(file):
            batches = predict_table(predictor, file, text_column, explain=bool(explain))
            output_format = "csv" if output_format == "table" and not sys.stdout.isatty() else output_format
        else:
            batches = predictor.stream(read_lines(file), explain)
    if output:
        print_message(f"Wrote {write_table(output, map(flatten_probabilities, batches)):,} rows to {output}")
    elif output_format == "table":
        for batch in batches:
            _print_predictions(batch)
        print_message(f"\nThis model knows only: {', '.join(predictor.speakers)}")
        if not predictor.can_be_confident:
            print_message(NEVER_CONFIDENT_MESSAGE)
    else:
        print_rows(batches if output_format == "json" else map(flatten_probabilities, batches), output_format)


def _read_passage(file: str) -> str:
    from sona_assets.formats.documents import read_document
    from sona_assets.formats.files import add_file_name_to_errors, read_file

    with add_file_name_to_errors(file):
        document = read_document(file, read_file(Path(file)))
    for warning in document.warnings:
        print_message(warning)
    return document.text


def _print_predictions(batch: Sequence[Any]) -> None:
    first = batch[0]
    if type(first) is dict:  # a row of the user's table, with the prediction's fields added
        print_rows([flatten_probabilities(batch)], "table")
    elif "stretches" in first:
        print_result("\n".join(["The passage", *_format_evidence(first), ""]))
        if formatting.should_show_segments(first):
            segments = first["stretches"]
            ranges = [f"{segment['first_sentence']}-{segment['last_sentence']}" for segment in segments]
            print_rows([ColumnarRows({"sentences": ranges} | _build_summary_columns(segments, 70))], "table")
    elif "nearest" in first:
        print_result("\n\n".join("\n".join([row["text"], *_format_evidence(row)]) for row in batch))
    else:
        print_rows([ColumnarRows(_build_summary_columns(batch, _MAX_TEXT_WIDTH))], "table")


def _build_summary_columns(predictions: Sequence[Row], text_width: int) -> dict[str, list[Any]]:
    """Return the table columns of `predictions`, with each text truncated to `text_width` characters."""
    speakers, confidences, reasons, texts = (
        get_column(predictions, name) for name in ("speaker", "confidence", "doubt", "text")
    )
    label_by_reason = {reason: f"not sure: {reason.replace('_', ' ')}" for reason in set(reasons) - {None}}
    return {
        "closest speaker": list(map(label_by_reason.get, reasons, speakers, strict=True)),
        "confidence": [None if reason else value for value, reason in zip(confidences, reasons, strict=True)],
        "text": [text if len(text) <= text_width else text[:text_width].rstrip() + "..." for text in texts],
    }


def _format_evidence(prediction: Row) -> Iterator[str]:
    searched = prediction["searched"]
    if headline := formatting.format_headline(prediction):
        yield f"  {headline}"
        yield from _format_sources(prediction)
        if unmatched := prediction["unmatched"]:
            yield f"  No match in the {searched} for:"
            for text in unmatched[:_MAX_LISTED_ITEMS]:
                yield f'    "{textwrap.shorten(text, _MAX_TEXT_WIDTH, placeholder="...")}"'
            yield from _format_overflow(unmatched)
        return
    # The style of a report is the reporter's, so its related sentences come first.
    if prediction["is_report"]:
        yield from _format_corpus_matches(prediction)
    yield from _format_closest_speaker(prediction)
    if not prediction["is_report"]:
        yield from _format_corpus_matches(prediction)


def _format_corpus_matches(prediction: Row) -> Iterator[str]:
    has_partial_match = prediction["quotations"] or prediction["nearly"]
    if has_partial_match:
        yield f"  Only these words match the {prediction['searched']}"
        yield from _format_sources(prediction)
        yield from (f"    Your text {caveat}" for caveat in formatting.list_caveats(prediction))
    else:
        yield f"  no match in  the {prediction['searched']}"
    if prediction["is_report"] or not (has_partial_match or "stretches" in prediction):
        for neighbour in prediction["nearest"]:
            attribution = ", ".join(filter(None, (neighbour["speaker"], neighbour["said_on"])))
            yield f"  nearest      {attribution}: {neighbour['text'][:_MAX_TEXT_WIDTH]}"
        yield from (f"               {note}" for note in prediction["nearest_notes"])


def _format_closest_speaker(prediction: Row) -> Iterator[str]:
    suffix = ""
    if formatting.should_show_probabilities(prediction):
        ranked = sorted(prediction["probabilities"].items(), key=lambda item: -item[1])[:4]
        suffix = f"  ({', '.join(f'{speaker} {probability:.0%}' for speaker, probability in ranked)})"
    if not prediction["is_confident"]:
        yield f"  not sure     {formatting.describe_abstention(prediction)}{suffix}"
        return
    yield f"  closest      {prediction['speaker']}, of the known speakers{suffix}"
    if words := prediction["words"]:
        yield f"  because of   {', '.join(word['word'] for word in words)}"


def _format_sources(prediction: Row) -> Iterator[str]:
    for source in prediction["nearly"][:_MAX_LISTED_ITEMS]:
        yield from _format_source(source, [difference["span"] for difference in source["differences"]])
        yield from (f"      {formatting.format_difference(item)}" for item in source["differences"])
    exact_sources = formatting.list_exact_sources(prediction)
    for source in exact_sources[:_MAX_LISTED_ITEMS]:
        yield from _format_source(source, [source["span"]] if source["similarity"] < 1 else [])
    yield from _format_overflow(exact_sources, prediction["nearly"])


def _format_source(source: Row, spans: list[Any]) -> Iterator[str]:
    quotation = f'"{bracket_spans(source["text"], spans)}"'
    yield from textwrap.wrap(quotation, 96, initial_indent="    ", subsequent_indent="    ")
    date_suffix = f", {format_long_date(source['said_on'])}" if source["said_on"] else ""
    yield f"      {source['speaker']}{date_suffix}: reports/{source['link']}"


def _format_overflow(*item_lists: Sequence[Any]) -> Iterator[str]:
    if omitted_count := sum(len(items[_MAX_LISTED_ITEMS:]) for items in item_lists):
        yield f"    and {omitted_count} more, which --format json lists"

"""Extract the text of a subtitle file, with a new paragraph at each change of speaker."""

import html
import re
from itertools import chain, pairwise, starmap

from lxml import etree

from sona_assets.text.segmentation.speaker_labels import parse_label

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".sbv", ".ass", ".ssa", ".sub", ".smi", ".sami", ".ttml", ".dfxp")
_TIME_REGEX = r"(?:\d+:)?\d\d:\d\d[.,]\d+"
_CUE_PATTERN = re.compile(
    rf"(?m)^ *{_TIME_REGEX}(?: *--> *|,){_TIME_REGEX}.*\n((?:(?!.*-->|\d+\n.*-->).+\n?)*)"
)
_TTML_ROOT_PATTERN = re.compile(r"<(?:\w+:)?tt[\s>]")
_VOICE_PATTERN = re.compile(r"<v(?:\.\S+)? ([^>]+)>")
_STYLE_PATTERN = re.compile(r"</?(?:[bisuvc]|font|span|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")


def has_cues(text: str) -> bool:
    return bool(_CUE_PATTERN.search(re.sub(r"\r\n?", "\n", text[:2_000])))


def read_subtitles(text: str, warnings: list[str]) -> str:
    cues = [list(filter(None, map(str.strip, cue.splitlines()))) for cue in _parse_cues(text) if cue.strip()]
    # Live captions scroll: each cue repeats the last lines of the previous cue.
    repeat_counts = [0, *starmap(_count_repeated_lines, pairwise(cues))]
    if 3 * sum(map(bool, repeat_counts)) > len(cues) > 2:
        cues = [cue[count:] for cue, count in zip(cues, repeat_counts, strict=True)]
        warnings.append("Its captions scroll, so a line that is repeated in the next cue was read once.")
    parts = [" "]
    for line in chain.from_iterable(cues):
        caption = re.sub(r"^(?:>>+|- ?(?=[A-Z]))\s*", "", line)
        label = parse_label(caption)
        is_new_speaker = caption != line or (label and (label.name.isupper() or parts[-1][-1] in ".!?"))
        parts += ["\n\n" if is_new_speaker else "\n" if parts[-1].endswith("-") else " ", caption or " "]
    return "".join(parts).strip()


def _parse_cues(text: str) -> list[str]:
    """Return the cues in `text`. pysubs2 is only a fallback: it mishandles WebVTT notes and nested TTML."""
    if _TTML_ROOT_PATTERN.search(text[:2_000]):
        return _read_ttml(text)
    if has_cues(text):
        texts = _CUE_PATTERN.findall(re.sub(r"\r\n?", "\n", text))
        events = [((_VOICE_PATTERN.findall(cue) or [""])[0], cue) for cue in texts]
    else:
        import pysubs2  # slow to import, and only these rare formats need it

        file = pysubs2.SSAFile.from_string(text)
        events = [(event.name, event.plaintext) for event in file if event.is_text]
    cues = []
    current_speaker = ""
    for speaker, cue in events:
        label = f">> {speaker}: " if speaker not in ("", current_speaker) else ""
        cues.append(label + html.unescape(_STYLE_PATTERN.sub("", cue)))
        current_speaker = speaker or current_speaker
    return cues


def _read_ttml(text: str) -> list[str]:
    root = etree.fromstring(text.strip().encode(), etree.XMLParser(encoding="utf-8", remove_comments=True))
    etree.strip_elements(root, "{*}head", "{*}metadata", with_tail=False)
    for line_break in root.iter("{*}br"):
        line_break.text = "\n"
    return [str(paragraph.xpath("string()")) for paragraph in root.iter("{*}p")]


def _count_repeated_lines(earlier: list[str], cue: list[str]) -> int:
    return next((count for count in range(len(cue), 0, -1) if cue[:count] == earlier[-count:]), 0)

"""Resolve the CSS cascade of a page's `<style>` blocks and `style` attributes for chosen properties."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import soupsieve
import tinycss2
from bs4 import BeautifulSoup, Tag

# Three counts for a selector: IDs; classes, attributes and pseudo-classes; and type selectors.
type Specificity = tuple[int, int, int]

_SCREEN_MEDIA = frozenset({"", "all", "screen", "only screen"})
_LONGHANDS = {"text-decoration": "text-decoration-line"}


class _Declaration(NamedTuple):
    name: str
    keywords: frozenset[str]
    is_important: bool


def find_styled_elements(page: BeautifulSoup, keywords: Mapping[str, str]) -> dict[str, list[Tag]]:
    """Return, for each property in `keywords`, the elements whose cascaded value contains its keyword."""
    cascade: dict[tuple[int, str], tuple[tuple[bool, bool, Specificity], Tag, _Declaration]] = {}
    for element, declarations, is_inline, specificity in _match_declarations(page, keywords):
        for declaration in declarations:
            key = id(element), declaration.name
            priority = declaration.is_important, is_inline, specificity
            if key not in cascade or priority >= cascade[key][0]:
                cascade[key] = priority, element, declaration
    elements: dict[str, list[Tag]] = {name: [] for name in keywords}
    for _, element, declaration in cascade.values():
        if keywords[declaration.name] in declaration.keywords:
            elements[declaration.name].append(element)
    return elements


def _match_declarations(
    page: BeautifulSoup, keywords: Mapping[str, str]
) -> Iterator[tuple[Tag, list[_Declaration], bool, Specificity]]:
    """Yield each element with the declarations of one rule or `style` attribute, in source order."""
    index = _index_elements(page)
    for style in page.find_all("style"):
        if not _applies_on_screen(str(style.get("media", ""))):
            continue
        for rule in _flatten_rules(tinycss2.parse_stylesheet(style.string or "", skip_comments=True)):
            if declarations := _parse_declarations(rule.content, keywords):
                for selector in _split_selectors(rule.prelude):
                    specificity = _compute_specificity(selector)
                    for element in _select_elements(selector, index):
                        yield element, declarations, False, specificity
    for element in page.find_all(style=True):
        yield element, _parse_declarations(str(element["style"]), keywords), True, (0, 0, 0)


def _applies_on_screen(media_queries: str) -> bool:
    return any(query.strip().lower() in _SCREEN_MEDIA for query in media_queries.split(","))


def _flatten_rules(rules: list[Any]) -> Iterator[Any]:
    """Yield the style rules, including those directly inside an unconditional `@media screen`."""
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.lower_at_keyword == "media":
            content = rule.content if _applies_on_screen(tinycss2.serialize(rule.prelude)) else []
            nested_rules = tinycss2.parse_rule_list(content or [])
            yield from (nested_rule for nested_rule in nested_rules if nested_rule.type == "qualified-rule")


def _parse_declarations(content: str | list[Any], keywords: Mapping[str, str]) -> list[_Declaration]:
    """Return the declarations in `content` of the properties in `keywords`."""
    return [
        _Declaration(name, frozenset(t.lower_value for t in node.value if t.type == "ident"), node.important)
        for node in tinycss2.parse_blocks_contents(content)
        if node.type == "declaration"
        and (name := _LONGHANDS.get(node.lower_name, node.lower_name)) in keywords
    ]


def _split_selectors(prelude: list[Any]) -> list[list[Any]]:
    groups = groupby(prelude, lambda token: token == ",")
    return [list(tokens) for is_comma, tokens in groups if not is_comma]


def _index_elements(page: BeautifulSoup) -> dict[str, list[Tag]]:
    """Return the elements of `page` under the keys "*", "type", ".class" and "#id"."""
    index = defaultdict(list)
    for element in page.find_all(True):
        classes = (f".{name}" for name in element.get_attribute_list("class"))
        for key in {"*", element.name, f"#{element.get('id', '')}", *classes}:
            index[key].append(element)
    return index


def _get_simple_selectors(selector: list[Any]) -> Iterator[str]:
    """Yield the parts of `selector` as "type", ".class" or "#id".

    An attribute selector or a pseudo-class yields ":", and a combinator yields " ".
    """
    for previous, token in zip([None, *selector], selector, strict=False):
        if previous == ":" or token.type == "[] block":
            yield ":"
        elif token.type == "hash":
            yield f"#{token.value}"
        elif token.type == "ident":
            yield f".{token.value}" if previous == "." else token.lower_value
        elif token.type == "whitespace" or token in (">", "+", "~"):
            yield " "


def _compute_specificity(selector: list[Any]) -> Specificity:
    """Return the specificity of `selector`. A functional pseudo-class always counts as one class."""
    prefixes = [simple[0] for simple in _get_simple_selectors(selector) if simple != " "]
    id_count = prefixes.count("#")
    class_count = prefixes.count(".") + prefixes.count(":")
    return id_count, class_count, len(prefixes) - id_count - class_count


def _select_elements(selector: list[Any], index: dict[str, list[Tag]]) -> list[Tag]:
    """Return the matches of `selector`. Only elements with its subject's rarest key in `index` are tested."""
    groups = groupby(_get_simple_selectors(selector), lambda simple: simple == " ")
    compounds = [list(group) for is_combinator, group in groups if not is_combinator]
    text = tinycss2.serialize(selector).strip()
    subject = compounds[-1] if compounds and not text.endswith("*") else []
    candidates = min((index.get(key, []) for key in ["*", *subject] if key != ":"), key=len)
    if not candidates:
        return []
    try:
        matcher = soupsieve.compile(text)
    except soupsieve.SelectorSyntaxError, NotImplementedError, ValueError:
        return []  # The selector is invalid, or its subject is a pseudo-element.
    return list(filter(matcher.match, candidates))

"""Classify a user's SQL with DuckDB's parser: whether it only reads, and whether its result is repeatable."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection
from duckdb import StatementType

from sona_assets.errors import SonaError

Node = dict[str, Any]

_READ_ONLY_HINT = "Give one read-only query, such as `select * from leaderboard`"
_READ_ONLY_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
# The result of these table functions depends only on their arguments.
_PURE_TABLE_FUNCTION_PATTERN = re.compile(
    "range|generate_series|unnest|repeat|repeat_row|json_each|json_tree"
)
# These table functions read files or the catalog. Others, such as checkpoint, can have side effects.
_READ_ONLY_TABLE_FUNCTION_PATTERN = re.compile(
    r"(read|parquet|duckdb|pragma|pg|icu)_\w+|\w+_scan|glob|sniff_csv|summary|histogram(_values)?|query_table"
)
# SQL's clock keywords are parsed as column references.
_CLOCK_KEYWORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
# By arity, because age(x) reads the clock and age(x, y) does not. A macro is as volatile as its definition.
_VOLATILE_FUNCTIONS_QUERY = r"""
    with volatile as (
        select function_name as name, len(parameters) as arity
        from duckdb_functions()
        where function_type = 'scalar'
        group by name, arity
        having bool_and(stability != 'CONSISTENT')
    )
    from volatile
    union values ('age', 1)  -- the catalog wrongly lists one overload as consistent
    union
    select function_name, len(parameters)
    from duckdb_functions()
    where regexp_extract_all(macro_definition, '\w+') && ((select list(name) from volatile) || $1)"""


def validate_query(connection: Connection, query: str) -> str:
    """Return the statement to execute for `query`. Raise SonaError unless it is one read-only statement."""
    statements = connection.extract_statements(query)
    if len(statements) != 1:
        raise SonaError(f"The query has {len(statements)} statements. {_READ_ONLY_HINT}.")
    statement_type = statements[0].type
    if statement_type == StatementType.SELECT:
        parse_select(connection, query)
        return query
    query_bytes = query.encode()
    offsets = [offset for offset, _ in duckdb.tokenize(query)]
    if statement_type == StatementType.EXPLAIN:
        # EXPLAIN ANALYZE executes its operand, which is the longest suffix that parses.
        for offset in offsets[1:]:
            with suppress(duckdb.ParserException):
                return query_bytes[:offset].decode() + validate_query(
                    connection, query_bytes[offset:].decode()
                )
    if statement_type == StatementType.MULTI:
        # A PIVOT without an IN list has no syntax tree. As a subquery, DuckDB permits it only to read.
        end = next((offset for offset in offsets if query_bytes.startswith(b";", offset)), None)
        with suppress(duckdb.ParserException):
            return connection.extract_statements(f"from ({query_bytes[:end].decode()}\n)")[0].query
    raise SonaError(f"The warehouse is read-only. {_READ_ONLY_HINT}.")


def parse_select(connection: Connection, select: str) -> Node:
    """Return the syntax tree of `select`. Raise SonaError unless it is one SELECT without side effects."""
    ((tree_json,),) = connection.execute("select json_serialize_sql($1::varchar)", [select]).fetchall()
    parse_result = json.loads(tree_json)
    if parse_result["error"] or len(parse_result["statements"]) != 1:
        raise SonaError(
            parse_result.get("error_message") or f"it has {len(parse_result['statements'])} statements"
        )
    tree = parse_result["statements"][0]["node"]
    # A CTE can hold an INSERT, UPDATE, DELETE or COPY.
    node_types = {str(node.get("type")) for node in walk_tree(tree)} - _READ_ONLY_QUERY_NODES
    forbidden = [name.partition("_")[0] for name in node_types if name.endswith("_NODE")]
    forbidden += [
        f"{name}()"
        for name in _find_impure_table_functions(tree)
        if not _READ_ONLY_TABLE_FUNCTION_PATTERN.fullmatch(name)
    ]
    if forbidden:
        raise SonaError(f"{min(forbidden)} is not allowed in a query. {_READ_ONLY_HINT}")
    return tree


def has_volatile_result(connection: Connection, tree: Node) -> bool:
    """Return whether the query `tree` reads the clock, a random function or a file."""
    volatile = set(connection.execute(_VOLATILE_FUNCTIONS_QUERY, [sorted(_CLOCK_KEYWORDS)]).fetchall())

    def is_volatile(node: Node) -> bool:
        if node.get("class") == "COLUMN_REF":
            return ".".join(node["column_names"]).lower() in _CLOCK_KEYWORDS
        if node.get("class") == "FUNCTION":
            name, arity = node["function_name"].lower(), len(node["arguments"])
            # In x.f(), the first argument is parsed as the schema.
            return (name, arity) in volatile or (bool(node["schema"]) and (name, arity + 1) in volatile)
        return bool(node.get("sample"))

    return bool(_find_impure_table_functions(tree)) or any(map(is_volatile, walk_tree(tree)))


def walk_tree(tree: Any) -> Iterator[Node]:
    """Yield every node of a syntax tree, parents first."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from walk_tree(branch)


def _find_impure_table_functions(tree: Node) -> list[str]:
    calls = [node["function"] for node in walk_tree(tree) if node.get("type") == "TABLE_FUNCTION"]
    names = [call["function_name"].lower() for call in calls]
    return [name for name in names if not _PURE_TABLE_FUNCTION_PATTERN.fullmatch(name)]

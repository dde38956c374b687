"""Spells out NATURAL joins, so that a column which is added after the check cannot become part of one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pglast import ast

from gateway.sql.grammar import ParseError
from gateway.sql.statement import Edit
from gateway.sql.text import Token, apply_edits, quote_name, significant_tokens
from gateway.sql.tree import parse_statement, walk

_MOST_JOINS = 16  # each takes a pass over the statement
_AFTER_A_TABLE = frozenset(
    """
    , ) join natural cross inner left right full on using where group having window order limit offset fetch
    for union intersect except returning when with
    """.split()  # noqa: SIM905
)


def spelled_out(text: str, tree: ast.Node, shared: Mapping[int, Sequence[str]]) -> dict[int, list[Edit]]:
    """By node, the edits that make a NATURAL join one USING the `shared` columns, where they can be found."""
    joins = [node for node in walk(tree) if id(node) in shared] if len(shared) <= _MOST_JOINS else []
    tokens = list(significant_tokens(text)) if joins else []
    found = {id(join): list(_edits(tokens, join, shared[id(join)])) for join in joins}
    return {id(join): found[id(join)] for join in joins if _has_effect(text, tree, join, found[id(join)])}


def _edits(tokens: list[Token], join: Any, columns: Sequence[str]) -> Iterator[Edit]:
    """The tree has no place for a join, so it is looked for before the first place of its right side."""
    right = min(filter(None, (getattr(node, "location", None) for node in walk(join.rarg))), default=0)
    words = [token.text.lower() for token in tokens]
    earlier = [at for at, word in enumerate(words) if word == "natural" and tokens[at].start < right]
    if not earlier or "join" not in words[earlier[-1] :]:
        return
    end, depth = words.index("join", earlier[-1]) + 1, 0
    while end < len(words) and (depth or words[end] not in _AFTER_A_TABLE):
        depth += (words[end] == "(") - (words[end] == ")")
        end += 1
    natural, last = tokens[earlier[-1]], tokens[end - 1]
    yield Edit(natural.start, natural.end, "")
    yield Edit(
        last.end, last.end, f" USING ({', '.join(map(quote_name, columns))}) " if columns else " ON true "
    )


def _has_effect(text: str, tree: ast.Node, join: ast.Node, edits: list[Edit]) -> bool:
    """Whether the edits give this join a condition, and change nothing else."""
    try:
        edited = parse_statement(apply_edits(text, edits), skim=True)
    except ParseError:
        return False
    place = [id(node) for node in walk(tree) if isinstance(node, ast.JoinExpr)].index(id(join))
    twins: list[Any] = [node for node in walk(edited) if isinstance(node, ast.JoinExpr)]
    if len(twins) <= place or twins[place].isNatural:
        return False
    twins[place].isNatural, twins[place].usingClause, twins[place].quals = True, None, None
    return edited == tree

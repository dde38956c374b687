"""A missing table that is some rows of a wider one: `active_users`, `sales_2023`, `eu_orders`."""

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.mapping.plan import Cut
from gateway.rewrite.mapping.values import Values
from gateway.rewrite.names import meanings
from gateway.rewrite.names.lexicon import Lexicon


def find_cut(relation: Relation, term: str, lexicon: Lexicon, values: Values | None) -> Cut | None:
    """The condition that `term` stands for, if exactly one column can tell."""
    cuts = [
        Cut(column, condition)
        for column in relation.columns
        if (condition := _condition(column, term, lexicon.terms(column.name)))
    ]
    if not cuts and values:
        cuts = values.cuts(relation, term)
    return cuts[0] if len(cuts) == 1 else None


def _condition(column: Column, term: str, terms: tuple[str, ...]) -> str | None:
    if column.category == "B" and terms in ((term,), (term, "flag")):
        return "{}"
    if meanings.is_year(term) and column.category == "D":
        return f"{{0}} >= '{term}-01-01' AND {{0}} < '{int(term) + 1}-01-01'"
    if meanings.is_year(term) and column.category == "N" and terms == ("year",):
        return f"{{}} = {term}"
    return None

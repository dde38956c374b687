"""Conditions that a word in a name may stand for, as in `active_users`, `sales_2023` or `eu_orders`."""

from gateway.catalog.objects import Relation
from gateway.rewrite.mapping.plan import Cut
from gateway.rewrite.mapping.samples import Question, Samples
from gateway.rewrite.names import meanings
from gateway.rewrite.names.lexicon import Lexicon
from gateway.sql.text import quote_literal


def find_cut(relation: Relation, term: str, lexicon: Lexicon, samples: Samples | None) -> Cut | None:
    """The condition that `term` stands for, if exactly one column can tell."""
    cuts = flag_cuts(relation, (term,), lexicon) or _year_cuts(relation, term, lexicon)
    if not cuts and samples:
        findings = map(samples.finding, cut_questions(relation, term))
        cuts = [
            cut
            for cut, found in zip(value_cuts(relation, term), findings, strict=True)
            if found and found.some
        ]
    return cuts[0] if len(cuts) == 1 else None


def cut_questions(relation: Relation, term: str) -> list[Question]:
    return [Question(relation, (cut.column.name,), cut.sql()) for cut in value_cuts(relation, term)]


def flag_cuts(relation: Relation, terms: tuple[str, ...], lexicon: Lexicon) -> list[Cut]:
    return [
        Cut(column, "{}")
        for column in relation.columns
        if column.category == "B" and lexicon.terms(column.name) in (terms, (*terms, "flag"))
    ]


def value_cuts(relation: Relation, words: str) -> list[Cut]:
    """One for each column that could hold the words as a value."""
    if not words.replace(" ", "").isalnum():
        return []
    template = f"lower(CAST({{}} AS text)) = {quote_literal(words)}"
    return [Cut(column, template) for column in relation.columns if column.category in "SE"]


def _year_cuts(relation: Relation, term: str, lexicon: Lexicon) -> list[Cut]:
    if not meanings.is_year(term):
        return []
    years = [
        each for each in relation.columns if each.category == "N" and lexicon.terms(each.name) == ("year",)
    ]
    dates = [each for each in relation.columns if each.category == "D"]
    within = f"{{0}} >= '{term}-01-01' AND {{0}} < '{int(term) + 1}-01-01'"
    return [Cut(each, f"{{}} = {term}") for each in years] or [Cut(each, within) for each in dates]

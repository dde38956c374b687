"""Tables that hold each asked row several times, once for each party to it.

`party_contracts` has a row for the buyer and one for the seller. Folded by `contract_id` it is `contracts`,
if the columns that are read agree in those rows. `buyer_name` is then the `name` of one of them.
"""

from collections.abc import Iterator

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.layout import Lookup, is_unique
from gateway.rewrite.mapping.asked import AskedTable
from gateway.rewrite.mapping.cuts import value_cuts
from gateway.rewrite.mapping.plan import Origin, Plan
from gateway.rewrite.mapping.samples import Question, Samples
from gateway.rewrite.names.lexicon import Lexicon
from gateway.sql.text import quote_name


def fold_key(table: AskedTable, relation: Relation, lexicon: Lexicon) -> Column | None:
    """Only if the name ends in the asked one: `invoice_lines` are lines, and an invoice may have none."""
    ours, theirs = lexicon.terms(table.name), lexicon.terms(relation.name)
    if table.whole or len(theirs) <= len(ours) or theirs[-len(ours) :] != ours:
        return None
    keys = (column for column in relation.columns if lexicon.terms(column.name) == (*ours, "id"))
    return next((key for key in keys if not is_unique(relation, [key.name])), None)


def fold_questions(plan: Plan, table: AskedTable, key: Column) -> list[Question]:
    """How many keys there are, and how many with each column beside them."""
    relation = plan.substitutes[table].relation
    read = [
        (key.name, *(origin.lookup.columns if origin.lookup else (each.name for each in origin.columns)))
        for origin in plan.origins_of(table).values()
    ]
    names = (tuple(dict.fromkeys(each)) for each in [(key.name,), *read])
    return [Question(relation, each, "true", ", ".join(map(quote_name, each))) for each in names]


def can_fold(plan: Plan, table: AskedTable, key: Column, samples: Samples | None) -> bool:
    if samples is None or any(origin.aggregate for origin in plan.origins_of(table).values()):
        return False
    keys, *others = map(samples.finding, fold_questions(plan, table, key))
    if keys is None or not (keys.repeats or keys.is_whole):
        return False
    return all(each and each.distinct == keys.distinct for each in others)


def party_origins(
    terms: tuple[str, ...], relation: Relation, key: Column, lexicon: Lexicon
) -> Iterator[tuple[Origin, Question]]:
    """Takes one word of a name for the party, which a sample has to confirm, and the rest for a column."""
    lookup = Lookup((key.name,), relation, (key.name,))
    for party in terms:
        rest = tuple(term for term in terms if term != party)
        for column in (each for each in relation.columns if lexicon.terms(each.name) == rest):
            for cut in value_cuts(relation, party):
                question = Question(relation, (cut.column.name, key.name), cut.sql(), quote_name(key.name))
                yield Origin(relation, (column,), lookup, cut=cut), question

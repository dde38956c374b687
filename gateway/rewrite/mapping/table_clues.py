"""What speaks for a table as the one that a name means, before its columns are mapped."""

from collections.abc import Sequence

import numpy as np

from gateway.rewrite.mapping.asked import AskedTable
from gateway.rewrite.mapping.weights import Clues
from gateway.rewrite.mapping.wording import Wording, overlap
from gateway.rewrite.names import meanings
from gateway.rewrite.names.spelling import abbreviates
from gateway.rewrite.task import Task

_OF_THE_SUBJECT = 0.5
_FAINT = 0.65  # below this, two names are no longer plainly the same thing


def table_clues(
    task: Task, table: AskedTable, wording: Wording, positions: Sequence[int]
) -> dict[int, Clues]:
    index, phrase = task.index, wording[table.name]
    lexicon = index.lexicon
    names, comments = index.table_names[positions], index.table_comments[positions]
    by_name, by_comment = overlap(lexicon, phrase, names), overlap(lexicon, phrase, comments)
    recall = np.maximum(by_name.recall, by_comment.recall)
    cosines = np.maximum(phrase.cosines[names], phrase.cosines[comments])
    arrays = {
        "table_meaning": np.maximum(cosines, np.minimum(by_name.recall, by_name.precision)),
        "table_crowding": lexicon.crowding[names],
        "table_topic": index.topics[positions] @ wording.topic(table),
        "schema_meaning": phrase.cosines[index.schema_names[positions]],
    }
    is_pair = "and" in index.words(table.name)
    is_cryptic = not all(map(lexicon.splitter.is_word, _essence(phrase.terms)))
    search_path = task.request.session.search_path
    has_nearer = any(index.tables[position].schema in search_path for position in positions)
    subjects = index.schema_topics[index.layout.schemas[positions]]
    arrays["schema_topic"] = subjects @ wording.topic(table)
    about = dict(zip(phrase.terms, lexicon.vectors_of(phrase.terms) @ subjects.T, strict=True))
    named_in = {
        index.tables[position].schema
        for position, name in zip(positions, names, strict=True)
        if lexicon.terms_of[name] == phrase.terms
    }
    found = {}
    for at, position in enumerate(positions):
        relation = index.tables[position]
        ours, theirs = _essence(phrase.terms), _essence(lexicon.terms_of[names[at]])
        columns = index.column_names[index.columns_of(position)]
        column_terms = [lexicon.terms_of[row] for row in columns]
        # `film_rating` is `film` with its column `rating`.
        extra = set(ours).difference(theirs, *(terms for terms in column_terms if set(terms) <= set(ours)))
        extra -= meanings.SUMMARIES | set(lexicon.terms_of[index.schema_names[position]])
        # In `music_genres` the first word only names the subject that the table is about anyway.
        extra -= {
            term
            for term in extra
            if not meanings.restricts(term) and term != ours[-1] and about[term][at] > _OF_THE_SUBJECT
        }
        contained = set(theirs) <= set(ours)
        is_same = "".join(ours) == "".join(theirs) or (contained and not extra and not is_pair)
        clues = {name: float(values[at]) for name, values in arrays.items()}
        if is_same:
            clues["table_meaning"] = 1
        clues |= {
            "table_faint": max(_FAINT - max(clues["table_meaning"], float(recall[at])), 0),
            "table_outnamed": relation.schema in named_in and lexicon.terms_of[names[at]] != phrase.terms,
            "table_narrower": contained and not is_same,
            "table_initials": len(ours) == 1 < len(theirs) and is_cryptic and abbreviates(ours[0], theirs),
            "table_contradicts": meanings.contradict(ours, theirs),
            "table_in_columns": 0 if is_same else float(phrase.cosines[columns].max()),
            "table_empty": bool(index.layout.is_empty[position]),
            "table_partition": bool(relation.parents) and not is_same,
            "off_search_path": has_nearer and relation.schema not in search_path,
        }
        if schema := table.obstacle.name.schema:
            clues["schema_named"] = max(0.0, 2 * index.similarity(schema, relation.schema) - 1)
        found[position] = clues
    return found


def _essence(terms: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(term for term in terms if term not in meanings.DECORATIONS) or terms

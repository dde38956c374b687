"""What speaks for joining two columns."""

from gateway.catalog.objects import Column, Relation
from gateway.rewrite.layout import is_unique
from gateway.rewrite.mapping.asked import AskedColumn, KnownColumn, Link


def link_clue(left: KnownColumn, right: KnownColumn) -> str | None:
    """None if Postgres could not compare them."""
    if left.column.category != right.column.category:
        return None
    if left == right:
        return "link_to_itself"
    ours, theirs = _targets(*left), _targets(*right)
    if (right.relation.oid, right.column.name) in ours or (left.relation.oid, left.column.name) in theirs:
        return "link_foreign_key"
    if ours & theirs:
        return "link_shared_target"
    if ours and theirs:
        return "link_against_keys"
    if _names_agree(left, right) or _names_agree(right, left):
        return "link_by_name"
    return "link_against_keys" if ours or theirs else "link_unsupported"


def names_differ(link: Link, left: KnownColumn, right: KnownColumn) -> bool:
    """Whether the query calls both by one name, where the catalog has two."""
    names = {left.column.name, right.column.name}
    is_namesake = isinstance(link.right, AskedColumn) and link.left.name == link.right.name
    return is_namesake and len(names - {"id"}) > 1


def _targets(relation: Relation, column: Column) -> set[tuple[int, str]]:
    return {
        (key.target, target)
        for key in relation.foreign_keys
        for own, target in zip(key.columns, key.target_columns, strict=True)
        if own == column.name
    }


def _names_agree(one: KnownColumn, other: KnownColumn) -> bool:
    """As `customer_id` does with `customer_id`, or with `customers.id`."""
    name, other_name = one.column.name.lower(), other.column.name.lower()
    if name == other_name:
        return name != "id" or not all(is_unique(end.relation, [end.column.name]) for end in (one, other))
    stem = name.removesuffix(other_name).rstrip("_").removesuffix("y")
    return name.endswith(other_name) and len(stem) > 2 and stem in other.relation.name.lower()

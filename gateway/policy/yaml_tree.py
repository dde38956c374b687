"""Reads YAML into dicts, lists and strings, and remembers the line of each.

Scalars stay text, so that a column called `no` or `2024` is a name like any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

Place = tuple[str | int, ...]  # the keys and indexes that lead to a value

_DEEPEST = 8
_MERGE_KEY = "<<"


class YamlError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


@dataclass
class Tree:
    value: object = None
    lines: dict[Place, int] = field(default_factory=dict)

    def line(self, place: Place) -> int:
        """Of the value there, or of the nearest that encloses it."""
        while place not in self.lines:
            place = place[:-1]
        return self.lines[place]


def read_trees(content: bytes) -> list[Tree]:
    """One for each document that is not empty. Raises YamlError."""
    events = yaml.parse(content, yaml.CSafeLoader)
    try:
        trees = [_Builder(events).build() for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise YamlError(line, f"this is not UTF-8 text ({error.reason}): save the file as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content) from None
    return [tree for tree in trees if tree.value is not None]


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._tree = Tree()
        self._anchors: dict[str, object] = {}

    def build(self) -> Tree:
        self._tree.value = self._value(next(self._events), ())
        return self._tree

    def _value(self, event: yaml.Event, place: Place) -> object:
        assert isinstance(event, yaml.NodeEvent)
        self._tree.lines.setdefault(place, _line(event))
        if len(place) > _DEEPEST:
            raise YamlError(_line(event), "this is nested too deeply to be a policy")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise YamlError(_line(event), f'put a name that starts with * in quotes: "*{event.anchor}"')
            return self._anchors[event.anchor]
        if tag := getattr(event, "tag", None):
            raise YamlError(_line(event), f"{tag} is a YAML tag, which has no meaning here: remove it")
        value: object
        if isinstance(event, yaml.ScalarEvent):
            if "\0" in event.value:
                raise YamlError(_line(event), "Postgres cannot take a NUL character: remove it")
            value = event.value if event.style or event.value not in ("", "~", "null") else None
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*place, index)) for index, item in enumerate(self._members())]
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, place: Place) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for event in self._members():
            if not isinstance(event, yaml.ScalarEvent):
                raise YamlError(_line(event), "a key must be a plain word")
            key = event.value
            if key in mapping:
                first = self._tree.lines[(*place, key)]
                raise YamlError(_line(event), f"duplicate key {key!r}: merge it with the one on line {first}")
            self._tree.lines[(*place, key)] = _line(event)
            mapping[key] = self._value(next(self._events), (*place, key))
        if isinstance(merged := mapping.get(_MERGE_KEY), dict):
            del mapping[_MERGE_KEY]
            return merged | mapping
        return mapping

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes) -> YamlError:
    context = error.context or ""
    # An unclosed quote or bracket is noticed far from where it opened.
    unclosed = "flow" in context or "quoted" in context or "simple key" in context
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    number = mark.line if mark else 0
    text = b"".join(content.splitlines()[number : number + 1])
    if b"\t" in text:
        advice = "indent with spaces, not tabs"
    elif text.startswith(b"```"):
        advice = "remove the Markdown fence"
    elif "\N{NO-BREAK SPACE}".encode() in b"".join(content.splitlines()[max(number - 1, 0) : number + 1]):
        advice = "replace the non-breaking spaces here with plain ones"
    elif "alias" in context:
        advice = 'put a name that starts with * in quotes, as in "*.orders"'
    elif b'".' in text:
        advice = """put a name that has double quotes inside single ones, as in '"Sales".orders'"""
    elif "simple key" in context:
        advice = "write `key: value` or `- item`, with the space"
    elif unclosed:
        advice = "check the quotes, commas and brackets that start here"
    elif "mapping values" in (error.problem or ""):
        advice = "check the indentation, and put text that holds a colon in quotes"
    else:
        advice = "check the indentation and the quotes"
    return YamlError(number + 1, f"not valid YAML ({error.problem}): {advice}")

"""Names as policy files write them: any letter case unless double-quoted, with `*` and `?` as wildcards."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple
from unicodedata import normalize

_LONGEST_NAME_BYTES = 63
_QUOTED = r'"(?:[^"]|"")+"'
# Anything else outside quotes is a slip, such as "a, b" or "hr.%", that would silently match nothing.
_LETTERS = r"\w$*?@\u0300-\u1fff"  # the range adds the vowel signs and accents of many scripts
_BARE = rf"[{_LETTERS}][{_LETTERS}#-]*"
_QUALIFIED = re.compile(rf"(?:({_QUOTED}|{_BARE})\.)?({_QUOTED}|{_BARE})")
_SINGLE = re.compile(rf"{_QUOTED}|{_BARE}(?:\.{_BARE})*")


class _Part(NamedTuple):
    spellings: frozenset[str]
    quoted: bool
    wild: bool

    @classmethod
    def read(cls, written: str) -> "_Part":
        quoted = written.startswith('"')
        text = written[1:-1].replace('""', '"') if quoted else written.lower()
        wild = not quoted and ("*" in text or "?" in text)
        # Editors and keyboards can write an accent or a letter in a form that only looks the same.
        spellings = {text, normalize("NFC" if quoted else "NFKC", text)}
        if not wild:  # Postgres cut the name when the object was created
            spellings = {each.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore") for each in spellings}
        return cls(frozenset(spellings), quoted, wild)

    def matches(self, name: str) -> bool:
        if self.quoted:
            return name in self.spellings
        if self.wild:
            return "*" in self.spellings or any(fnmatchcase(name.lower(), each) for each in self.spellings)
        return name.lower() in self.spellings


@dataclass(frozen=True, slots=True)
class Pattern:
    """A name from a policy file, such as `hr.*`, `orders` or `"Sales".q?`. Raises ValueError if malformed."""

    text: str = field(compare=False)
    qualifiable: bool = True  # False for roles and columns, where a dot is part of the name
    _schema: _Part | None = field(init=False, repr=False)
    _name: _Part = field(init=False, repr=False)

    def __post_init__(self) -> None:
        found = (_QUALIFIED if self.qualifiable else _SINGLE).fullmatch(self.text)
        if found is None:
            raise ValueError(f"{self.text!r} is not a name: {_advice(self.text)}")
        schema, name = found.groups() if self.qualifiable else (None, self.text)
        object.__setattr__(self, "_schema", _Part.read(schema) if schema else None)
        object.__setattr__(self, "_name", _Part.read(name))

    def __str__(self) -> str:
        return self.text

    def matches(self, schema: str, name: str) -> bool:
        return self._name.matches(name) and (self._schema is None or self._schema.matches(schema))

    def matches_name(self, name: str) -> bool:
        """For a role or a column."""
        return self._name.matches(name)

    @property
    def has_wildcard(self) -> bool:
        return self._name.wild or (self._schema is not None and self._schema.wild)

    @property
    def is_full_name(self) -> bool:
        """It is `schema.name`, without a wildcard."""
        return self._schema is not None and not self.has_wildcard

    @property
    def fixed_name(self) -> str | None:
        """The lower-case name of all that it can match, if there is only one: a key to index rules by."""
        first, *others = self._name.spellings
        return None if self._name.wild or others else first.lower()


def spell(*parts: str) -> str:
    """The pattern that matches this name alone, but for letter case where that needs no quotes."""
    return ".".join(
        part
        if re.fullmatch(r"[\w$]+", part) and part == part.lower()
        else '"' + part.replace('"', '""') + '"'
        for part in parts
    )


def _advice(text: str) -> str:
    bare = re.sub(_QUOTED, "x", text)
    if "," in bare or ";" in bare:
        return "write several names as a list, such as [a, b]"
    if bare.startswith("-"):
        return "put a space after the dash"
    if re.search("[\u2018-\u201f]", bare):
        return "replace its curly quotes with straight ones"
    if "%" in bare:
        return "the wildcard is *, not %"
    if '"' in bare:
        return "its double quotes must enclose a whole name"
    if not all(bare.split(".")):
        return "a part of it is empty; schema.* names all of a schema"
    if bare.count(".") > 1 and " " not in bare:
        return "write schema.table, without a database or a column"
    return (
        """put a name with spaces or signs in double quotes inside single ones, as in 'sales."Order Lines"'"""
    )

"""What a comment admits: that values are masked, rows left out, or the table out of date."""

import re
from functools import lru_cache


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{text})", re.VERBOSE)


ALTERED = _pattern(
    r"""hash(?:ed)?\b | md5 | sha-?\d | hmac | mask | redact | (?:pseud|an)onymi[sz] | pseudonym | obfuscat
    | scrambl | tokeni[sz] | encrypted | de-?identif | generali[sz]ed | coarsen | suppressed | blanked
    | bucketed | binned | banded | noisy | noise\ added | jitter | shifted | perturb | capped | clamped
    | clipped | (?:top|re)-?cod | remapped | mapped\ to | translated | normali[sz]ed | imputed
    | (?:lower|upper)-?cased | surrogate | renumbered | placeholder | fake | synthetic | approximated
    | coalesce | (?:first|last|leading|final)\ (?:\w+\ )?(?:char|digit|letter|octet|initial) | initials\b
    | (?:year|month|domain|prefix|decade|initial)\ only | converted\ to\ (?:local|utc)
    | (?:nulls?|missing|blanks?)\ (?:\w+\ )?(?:as|becomes?|replaced|shown|filled)\b
    | (?:0|zero)\ (?:when|if|where)\ (?:unknown|missing|null)"""
)
ROUNDED = _pattern(r"round(?:ed|ing) | truncat | to\ the\ nearest | floored")
EXACT = _pattern(r"exact | lossless | no\ (?:loss|rounding)")
BINARY = _pattern(r"1,?024 | 1,?048,?576 | 1,?073,?741 | binary | [kmg]ib\b")
DECIMAL = _pattern(r"1,?000 | 1e\d | 10\^ | million | billion | decimal\ [kmg]")
DECIMALS = _pattern(r"(?:\d|one|two|three|four|six)\ (?:decimal|places|dp\b) | to\ the\ (?:cent|penny)")
COMPUTED = _pattern(
    r"net\ of | minus\b | less\b(?!\ than) | plus\b | adjusted | restated | exchange\ rate | fx\b"
)
RESTRICTED = _pattern(
    r"""only\b | exclud | excl\b | except\b | without\b | omit | left\ out | leaves?\ out | removed | dropped
    | filtered | limited\ to | restricted\ to | sampl | subset | top\ \d | at\ least | (?:more|less)\ than
    | (?:over|above|under|below)\ \W?\d | not\ (?:included|counted) | so\ far | partial | incomplete"""
)
STALE = _pattern(
    r"""(?:as\ of|as\ at|taken|copied|loaded|exported|snapshot|extract|frozen)\ (?:[\w-]+\ ){0,4}
      (?:(?:19|20)\d\d\b | last\ (?:year|quarter|month) | year[\ -]end | before\ the)
    | ^frozen | frozen\ (?:copy|snapshot|at|on|since)\b | stale | outdated | deprecated | obsolete
    | superseded
    | (?:not|never|no\ longer)\ (?:been\ )?(?:refreshed|updated|maintained|loaded|kept\ up)
    | one-(?:off|time)\ (?:copy|snapshot|extract|export|load) | backup\ (?:of|copy|taken) | do\ not\ use"""
)
INVENTED = _pattern(
    r"synthetic | simulat | fake | dummy | mock | (?:test|demo|training)\ data | forecasts?\b | projected"
)
RELATIVE = _pattern(r"(?:that|which|whose|where)\ (?:\w+\ )?(?:is|are|was|were|had|has|have|did)\b")
ABSENCE = _pattern(r"null | missing | known | recorded | blank")
NOT_ADDITIVE = _pattern(r"(?:not|non|never)[ -](?:be\ )?(?:add|sum)")
COMPLETE = _pattern(r"all\b | every\b | each\b | one\ row\ per | copy\ of | complete\b")

_CLAUSE = _pattern(
    r"""(?:where|whose|that|which|who|with|when|but|first|last|half|q[1-4]|h[12]|until|through|since|active
    |current|open|completed|paid|approved|valid|recent)\b"""
)
_NEGATION = re.compile(r"\b(?:not|no|never|without|nothing|non|including|includes)[ -](?:\w+ )?$")
_ASIDE = re.compile(
    r"[;(,]|\.(?:\s|$)|\b(?:not|before|after|excluding|including|without|null|if|until|unless|divide|minus)\b",
    re.IGNORECASE,
)


def says(pattern: re.Pattern[str], comment: str | None, source_comment: str | None = None) -> bool:
    """Whether a copy's comment says so, other than by negating it or repeating the source's comment."""
    if not comment:
        return False
    text, inherited = comment.lower(), (source_comment or "").lower()
    return any(
        match[0] not in inherited and not _NEGATION.search(text, 0, match.start())
        for match in pattern.finditer(text)
    )


@lru_cache(maxsize=4096)
def gist(comment: str | None) -> str:
    """The opening words, which say what a thing is. What follows often names other things."""
    return _ASIDE.split(comment or "", maxsplit=1)[0][:200]


def unit_phrase(comment: str) -> str:
    """Where a comment would give the column's own unit, as opposed to one that it was converted from."""
    own = re.split(r"(?i)\b(?:from|source|originally|was|not|divided|multiplied)\b", comment, maxsplit=1)[0]
    stated = re.search(r"(?i)\bin ((?:thousand|million)s of \w+|\w+(?: \w+)?)", own)
    return " ".join((*gist(own).split()[:3], stated[1] if stated else "", "."))


def groupings(comment: str | None) -> list[str]:
    """What a rollup's comment lists after "by" or "per"."""
    listed = re.search(r"(?i)\b(?:by|per) ([^.;:(]+)", comment or "")
    return re.split(r"(?i), (?:and )?| and ", listed[1]) if listed else []


def may_leave_out(comment: str | None) -> bool:
    """Whether a table's comment could be describing a filter."""
    return says(RESTRICTED, comment) or says(_CLAUSE, comment)

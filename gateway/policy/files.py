"""Loads a folder of policy files."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b
from pathlib import Path

from pydantic import ValidationError

from gateway.errors import UserError
from gateway.policy.document import AllowEntry, CostlyEntry, DenyEntry, Document, RewrittenEntry
from gateway.policy.mistakes import describe
from gateway.policy.pooling import Policies as Policies
from gateway.policy.pooling import Policy
from gateway.policy.rules import Action, Fallback, Grade, Rule
from gateway.policy.yaml_tree import Tree, YamlError, read_trees

LARGEST_FILE_BYTES = 4 * 2**20
_SUFFIXES = (".yaml", ".yml")
_SCRATCH_PREFIXES = (".", "#", "~")  # editors' files, and the inner folders of a Kubernetes ConfigMap

Contents = Mapping[Path, bytes]


class PolicyError(UserError):
    """Its message is the first of its `mistakes`, each of which is `file:line: cause`."""

    def __init__(self, mistakes: list[str]) -> None:
        more = f" (and {len(mistakes) - 1} more: see `pgintent policy check`)" if mistakes[1:] else ""
        super().__init__(mistakes[0] + more)
        self.mistakes = mistakes


def load_policies(folder: Path | None) -> Policies:
    """A single file will do for a folder. Raises UserError."""
    return Policies() if folder is None else parse_policies(folder, read_folder(folder))


def read_folder(folder: Path) -> Contents:
    try:
        contents = {path: _read(path) for path in (_policy_files(folder) if folder.is_dir() else [folder])}
    except OSError as error:
        raise UserError(f"cannot read policies from {error.filename or folder}: {error.strerror}") from None
    if not contents:
        raise UserError(f"{folder} holds no .yaml or .yml file: draft one with `pgintent policy init`")
    return contents


def parse_policies(folder: Path, contents: Contents) -> Policies:
    documents: list[Policy] = []
    mistakes: list[str] = []
    version = blake2b(digest_size=8)
    for path, content in contents.items():
        name = path.name if path == folder else path.relative_to(folder).as_posix()
        version.update(f"{name!r}{len(content)}".encode() + content)
        try:
            documents += _parse_file(path, name, content)
        except PolicyError as error:
            mistakes += error.mistakes
    if mistakes:
        raise PolicyError(mistakes)
    return Policies(version.hexdigest(), tuple(documents))


def _policy_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_SCRATCH_PREFIXES):
            continue
        if path.is_dir():
            yield from _policy_files(path)
        elif path.suffix.lower() in _SUFFIXES:
            yield path


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE_BYTES + 1)
    if len(content) > LARGEST_FILE_BYTES:
        raise UserError(f"{path} is larger than {LARGEST_FILE_BYTES >> 20} MB: split it, or use wildcards")
    return content


def _parse_file(path: Path, name: str, content: bytes) -> list[Policy]:
    try:
        trees = read_trees(content)
    except YamlError as error:
        raise PolicyError([f"{path}:{error.line}: {error.cause}"]) from None
    if not trees:  # it may be in the middle of being written, and its rules must not lapse
        raise PolicyError([f"{path}:1: the file holds no policy: write one, or remove the file"])
    policies, mistakes = [], []
    for tree in trees:
        try:
            policies.append(_policy(Document.model_validate(tree.value), name, tree))
        except ValidationError as invalid:
            # A misspelt key is also a missing one; the first says more.
            errors = [e for e in invalid.errors() if e["type"] != "missing"] or invalid.errors()
            mistakes += sorted((tree.line(error["loc"]), describe(error)) for error in errors)
    if mistakes:
        raise PolicyError([f"{path}:{line}: {cause}" for line, cause in mistakes])
    return policies


def _policy(document: Document, name: str, tree: Tree) -> Policy:
    return Policy(
        origin=f"{name}:{tree.line(('roles',))}",
        roles=tuple(document.roles),
        observe=document.mode == "observe",
        default=Action(document.default) if document.default else None,
        fallback=_fallback(document.fallback),
        missing=_fallback(document.missing),
        accept=_grade(document.accept),
        min_confidence=document.min_confidence,
        rules=tuple(
            _rule(action, entry, f"{name}:{tree.line((action.value, index))}")
            for action in Action
            for index, entry in enumerate(getattr(document, action.value))
        ),
        functions=tuple(document.functions),
        extensions=frozenset(document.extensions),
    )


def _rule(action: Action, entry: AllowEntry, origin: str) -> Rule:
    if not isinstance(entry, RewrittenEntry):
        return Rule(action, entry.table, origin, reason=entry.reason, means=entry.means)
    return Rule(
        action,
        entry.table,
        origin,
        columns=tuple(entry.columns) if isinstance(entry, DenyEntry) else (),
        reason=entry.reason,
        means=entry.means,
        instead=entry.instead,
        fallback=_fallback(entry.fallback),
        accept=_grade(entry.accept),
        min_confidence=entry.min_confidence,
        max_cost=entry.max_cost if isinstance(entry, CostlyEntry) else None,
        reject_otherwise=isinstance(entry, CostlyEntry) and entry.otherwise == "reject",
    )


def _fallback(name: str | None) -> Fallback | None:
    return Fallback[name.upper()] if name else None


def _grade(name: str | None) -> Grade | None:
    return Grade[name.upper()] if name else None

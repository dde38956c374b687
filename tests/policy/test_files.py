"""Reading policy files, as people save and mistype them."""

import pytest

from gateway.errors import UserError
from gateway.policy.files import LARGEST_FILE_BYTES, load_policies
from gateway.policy.rules import Action, Fallback, Grade, Pattern, Rule

FULL = """\
version: 1
roles: [analyst, "bi_*"]
allow: ["mart.*"]
deny:
  - hr.*
  - table: crm.customers
    columns: [email, no, 2024]
    reason: Données personnelles.
  - table: fin.ledger
    accept: related
    fallback: suggest
    min_confidence: 0.9
    instead: |
      SELECT 'é' AS id FROM mart.bookings;
costly:
  - table: raw.events
    max_cost: 1e5
    otherwise: reject
functions: [mart.fiscal_quarter]
extensions: [postgis]
"""


def load(folder, content, name="p.yaml"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_policies(folder)


def test_every_key(tmp_path):
    (policy,) = load(tmp_path, FULL).documents
    assert policy.rules == (
        Rule(Action.ALLOW, Pattern("mart.*"), "p.yaml:3"),
        Rule(Action.COSTLY, Pattern("raw.events"), "p.yaml:16", max_cost=100000, reject_otherwise=True),
        Rule(Action.DENY, Pattern("hr.*"), "p.yaml:5"),
        Rule(
            Action.DENY,
            Pattern("crm.customers"),
            "p.yaml:6",
            columns=tuple(Pattern(name, qualifiable=False) for name in ("email", "no", "2024")),
            reason="Données personnelles.",
        ),
        Rule(
            Action.DENY,
            Pattern("fin.ledger"),
            "p.yaml:9",
            instead="SELECT 'é' AS id FROM mart.bookings",
            fallback=Fallback.SUGGEST,
            accept=Grade.RELATED,
            min_confidence=0.9,
        ),
    )
    assert (policy.functions, policy.extensions) == ((Pattern("mart.fiscal_quarter"),), {"postgis"})


@pytest.mark.parametrize(
    "content",
    [
        FULL.encode("utf-8-sig"),
        FULL.encode("utf-16"),
        FULL.replace("\n", "\r\n"),
        FULL.replace('["mart.*"]', "mart.*").replace("[postgis]", "postgis"),
        FULL.replace("related", "Related").replace("1e5", "100_000"),
        FULL.replace("version: 1", "---") + "---\n",
    ],
    ids=["bom", "utf-16", "crlf", "single names", "spellings", "document marks"],
)
def test_other_ways_to_save_it_mean_the_same(tmp_path, content):
    (clean,), (saved,) = load(tmp_path / "a", FULL).documents, load(tmp_path / "b", content).documents
    assert (saved.roles, saved.rules, saved.extensions) == (clean.roles, clean.rules, clean.extensions)


def test_anchors_and_several_documents(tmp_path):
    text = "roles: a\ndeny:\n- &pii {table: x, columns: [c]}\n- {<<: *pii, table: y}\n---\nroles: b\n"
    first, second = load(tmp_path, text).documents
    assert [(str(rule.table), str(rule.columns[0])) for rule in first.rules] == [("x", "c"), ("y", "c")]
    assert second.origin == "p.yaml:6"


def test_which_files_count(tmp_path):
    for name in (".p.yaml.swp", "p.yaml~", "p.yaml.bak", "#p.yaml#", "~$p.yaml", "README.md"):
        (tmp_path / name).write_text("{{{")
    (tmp_path / ".#p.yaml").symlink_to("nowhere")
    load(tmp_path / "team", "roles: a", "A.YML")
    assert [p.origin for p in load(tmp_path, "roles: b").documents] == ["p.yaml:1", "team/A.YML:1"]
    assert load_policies(tmp_path / "p.yaml").documents[0].origin == "p.yaml:1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("deny: [a]\ndeney: [b]", "3: unknown key 'deney'; did you mean deny?"),
        ("deny:\n- table: a\n  colums: [b]", "4: unknown key 'colums'; did you mean columns?"),
        ("deny:\n- tabel: a", "3: unknown key 'tabel'; did you mean table?"),
        ("deny:\n- hr.staff:\n    columns: [b]", "3: write `table: hr.staff`"),
        ("deny: [a]\nmode: enforce\ndeny: [b]", "4: duplicate key 'deny': merge it with the one on line 2"),
        ("fallback: rewite", "2: `fallback` is rewrite or suggest or reject, not 'rewite'; did you mean"),
        ("version: 2", "2: `version` is 1, not '2'"),
        ("columns: [a]", "2: `columns` belongs in a rule under `deny`"),
        ("allow:\n- table: a\n  columns: [b]", "4: `columns` belongs in a rule under `deny`"),
        ("deny:\n- table: a\n  costly: [b]", "4: `costly` belongs at the top level"),
        ("deny:\n- reason: x", "3: `table` is missing"),
        ("deny:", "2: `deny` is empty"),
        ("deny:\n- a\n-", "4: an item of `deny` is empty"),
        ("deny:\n- table: a\n  columns: []", "4: `columns` is empty"),
        ("deny:\n- table: a\n  fallback:", "4: `fallback` is empty"),
        ("deny:\n- table: [a, b]", "3: `table` takes a single value here, not a list"),
        ("deny:\n- table: a\n  columns: [a.b]", "4: `columns`: 'a.b' is not a column's name"),
        ("deny: hr.a, hr.b", "2: `deny`: 'hr.a, hr.b' is not a name: write several names as a list"),
        ("deny:\n  -hr.a", "2: `deny`: '-hr.a' is not a name: put a space after the dash"),
        ("min_confidence: 80", "2: `min_confidence` is a number from 0 to 1"),
        ("min_confidence: nan", "2: `min_confidence` is a number from 0 to 1"),
        ("costly:\n- table: a\n  max_cost: 1,000", "4: `max_cost` is a plain number"),
        ("deny:\n- table: a\n  instead: SELEC 1", "4: `instead`: its SQL is not valid: syntax error"),
        ("deny:\n- table: a\n  instead: SELECT 1; SELECT 2", "4: `instead`: it must be one plain SELECT"),
        ("deny:\n- table: a\n  instead: DROP TABLE b", "one plain SELECT"),
        ("deny:\n- table: a\n  instead: SELECT * FROM b FOR UPDATE", "without a locking clause"),
        ("deny:\n- table: a\n  instead: WITH d AS (DELETE FROM b) SELECT 1", "without DELETE"),
        ("deny:\n- table: a.*\n  instead: SELECT 1", "3: `deny`: `instead` stands for one table"),
        ("deny:\n\t- a", "3: not valid YAML .*: indent with spaces"),
        ("```", "2: not valid YAML .*Markdown fence"),
        ("mode:\xa0enforce\ndeny: a", "2: not valid YAML .*non-breaking spaces"),
        ('deny: {table: a, reason: "\\0"}', "2: .*NUL"),
        ("deny: [*.a]", "2: not valid YAML .*: put a name that starts with \\* in quotes"),
        ("deny: [*_old]", '2: put a name that starts with \\* in quotes: "\\*_old"'),
        ('deny:\n- "Sales".a', "3: not valid YAML .*inside single ones"),
        ("deny: [a, b\nallow: [c]", "2: not valid YAML .*brackets that start here"),
        ("deny: !!python/object:os.system a", "2: .* is a YAML tag"),
        pytest.param("deny: " + "[" * 100_000, "2: .*nest", id="deep"),
    ],
)
def test_a_mistake_names_file_line_and_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message) as raised:
        load(tmp_path, f"roles: [analyst]\n{text}\n")
    assert str(raised.value).startswith(f"{tmp_path / 'p.yaml'}:") and "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no policy"),
        (b"# roles: [analyst]\n", "holds no policy"),
        (b"- hr.*", "a policy is a set of keys"),
        (b"deny: [a]", "`roles` is missing"),
        (b"role: a", "did you mean roles"),
        (FULL.encode("cp1252"), ":8: this is not UTF-8"),
        (b"#" * (LARGEST_FILE_BYTES + 1), "larger than 4 MB"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_policy(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, content)


def test_a_missing_or_empty_folder_is_not_the_absence_of_policies(tmp_path):
    with pytest.raises(UserError, match=r"holds no \.yaml"):
        load_policies(tmp_path)
    with pytest.raises(UserError, match="No such file"):
        load_policies(tmp_path / "typo")


def test_all_mistakes_are_kept(tmp_path):
    (tmp_path / "a.yaml").write_text("roles: a\nmode: x\nalow: b")
    with pytest.raises(UserError, match=r"a\.yaml:2: .*and 2 more") as raised:
        load(tmp_path, "roles: []")
    assert len(raised.value.mistakes) == 3

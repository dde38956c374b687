"""Which policies hold for a role, and what they add up to."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from gateway.policy.files import load_policies, parse_policies
from gateway.policy.rules import Action, Fallback, Grade, RolePolicy


@pytest.fixture(scope="module")
def database(make_database):
    return make_database('CREATE ROLE pool_team; CREATE ROLE "Pool_Sam" NOINHERIT IN ROLE pool_team')


@pytest.fixture
async def catalog(database, follow):
    return (await follow(database.url("gateway"))).catalog


def pooled(catalog, *texts, role="Pool_Sam"):
    files = {Path(f"{index}.yaml"): text.encode() for index, text in enumerate(texts)}
    return parse_policies(Path(), files).for_role(role, catalog)


@pytest.mark.parametrize(
    ("roles", "named"),
    [("pool_sam", True), ("pool_team", True), ("POOL_*", True), ("'*'", True), ("'\"pool_sam\"'", False)],
)
def test_who_is_named(catalog, roles, named):
    assert (pooled(catalog, f"roles: [{roles}]") is not None) == named


def test_a_superuser_is_not_a_member_of_everything(catalog):
    assert pooled(catalog, "roles: pool_team", role="postgres") is None


def test_without_files_grants_decide_and_with_them_the_default_is_deny(catalog):
    assert load_policies(None).for_role("anyone", catalog) == RolePolicy()
    assert pooled(catalog, "roles: pool_sam") == RolePolicy(default=Action.DENY)


def test_the_strictest_stated_setting_holds_in_any_order(catalog):
    files = [
        "roles: pool_sam\nfallback: suggest\naccept: related\nmin_confidence: 0.2\ndeny: [b]",
        "roles: pool_team\nfallback: rewrite\nmissing: rewrite\nmin_confidence: 0.4\ndeny: [a]\nallow: c",
        "roles: someone_else\nfallback: reject\ndeny: [z]",
    ]
    for order in itertools.permutations(files):
        policy = pooled(catalog, *order)
        assert [str(rule.table) for rule in policy.rules] == ["c", "a", "b"]
        assert replace(policy, rules=()) == RolePolicy(
            False, Action.DENY, Fallback.SUGGEST, Fallback.REWRITE, Grade.RELATED, 0.4
        )


@pytest.mark.parametrize(
    ("first", "second", "default"),
    [
        ("roles: pool_sam\ndefault: allow", "roles: pool_sam\ndeny: a", Action.ALLOW),
        ("roles: pool_sam\ndefault: allow", "roles: [POOL_SAM, other]\ndeny: a", Action.ALLOW),
        ("roles: pool_sam\ndefault: allow", "roles: pool_team\ndefault: allow", Action.ALLOW),
        ("roles: pool_sam\ndefault: allow", "roles: pool_sam\ndefault: deny", Action.DENY),
        ("roles: '*'\ndefault: allow", "roles: pool_sam\nallow: a", Action.DENY),
    ],
)
def test_default_allow_does_not_open_up_another_policy(catalog, first, second, default):
    assert pooled(catalog, first, second).default == pooled(catalog, second, first).default == default


def test_a_file_on_trial_does_not_switch_off_the_others(catalog):
    trial = "roles: pool_sam\nmode: observe"
    assert pooled(catalog, trial, trial).observe
    assert not pooled(catalog, trial, "roles: pool_sam\ndeny: a").observe

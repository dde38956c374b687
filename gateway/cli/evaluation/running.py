"""Runs one suite through a gateway of its own."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from gateway.cli.evaluation import database
from gateway.cli.evaluation.asking import Logins, Result, ask
from gateway.cli.evaluation.cases import Suite
from gateway.cli.launch import running_gateway
from gateway.cli.sources import as_variables, without_settings
from gateway.demo.postgres import ThrowawayPostgres
from gateway.errors import UserError
from gateway.policy.files import load_policies
from gateway.settings import Settings

# A config file that also serves the real gateway must not make this one take its ports or write to its logs.
_NOT_INHERITED = {"admin_listen": None, "store": None, "tls_cert": None, "tls_key": None}
_READY_SECONDS = 900  # the first start downloads the embedding model


@dataclass(frozen=True, slots=True)
class Plan:
    settings: Settings  # without an upstream, each suite gets a throwaway server
    asker: str  # USER or USER:PASSWORD
    truth: str | None
    timeout: float


def run_suite(suite: Suite, plan: Plan, show: Callable[[str, int], None]) -> list[Result]:
    """`show` is told the present step, and how many cases have been done since it was last called."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pgintent-eval-")))
        policies = plan.settings.policies or _own_policy(suite, scratch)
        if plan.truth is not None:
            upstream, asker = plan.settings.upstream, plan.asker
            truth = make_conninfo(upstream, **_credentials(plan.truth))
        else:
            show(f"{suite.name}: loading", 0)
            setup, role = database.setup_file(suite.folder), plan.asker.partition(":")[0]
            server = stack.enter_context(ThrowawayPostgres())
            database.build(server, setup, policies, role)
            upstream, asker, truth = server.url(database.SERVICE_ROLE), f"{role}:{role}", server.url()

        show(f"{suite.name}: starting the gateway", 0)
        audit_log = scratch / "audit.jsonl"
        own = {"upstream": upstream, "policies": policies, "audit_log": audit_log}
        variables = as_variables(plan.settings.model_copy(update=_NOT_INHERITED | own))
        with running_gateway(env=without_settings(os.environ) | variables) as gateway:
            gateway.wait_for("pgintent: rewriter ready", _READY_SECONDS)
            target = conninfo_to_dict(upstream)
            name = str(target.get("dbname") or target.get("user") or "")
            through = make_conninfo(host="127.0.0.1", port=gateway.port, dbname=name, sslmode="disable")
            logins = Logins(make_conninfo(through, **_credentials(asker)), truth)
            results = {}
            for number, case in enumerate(suite.cases):
                label = f"pgintent eval {number}"
                results[label] = ask(suite.name, case, logins, label, plan.timeout)
                show(suite.name, 1)

        for line in audit_log.read_bytes().splitlines():
            entry = json.loads(line)
            if entry["application_name"] in results:
                results[entry["application_name"]].tokens += entry["tokens"]
        return list(results.values())


def _own_policy(suite: Suite, scratch: Path) -> Path | None:
    """A folder that holds the suite's policy file alone, since the suite may hold other YAML."""
    file = next(suite.folder.glob("policy.y*ml"), None)
    if file is None:
        return None
    folder = scratch / "policies"
    folder.mkdir()
    (folder / file.name).symlink_to(file.resolve())
    try:
        load_policies(folder)
    except UserError as error:
        raise UserError(str(error).replace(str(folder), str(suite.folder))) from None
    return folder


def _credentials(login: str) -> dict[str, str]:
    """With an empty password, libpq looks in its password file."""
    user, _, password = login.partition(":")
    return {"user": user, "password": password or os.environ.get("PGPASSWORD", "")}

"""`pgintent serve`."""

import asyncio
import contextlib
import resource
import signal

import click
import uvloop

from gateway.admin.service import Admin
from gateway.catalog.watch import Catalogs
from gateway.cli.options import with_settings
from gateway.logs import configure_logging
from gateway.policy.watch import PolicyWatcher
from gateway.proxy.processes.supervisor import Supervisor
from gateway.settings import Settings


@click.command("serve")
@with_settings()
def command(settings: Settings) -> None:
    """Run the gateway in front of a PostgreSQL server."""
    configure_logging()
    # Each client takes two sockets, and the usual soft limit is 1,024.
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    policies = PolicyWatcher(settings.policies)
    supervisor = Supervisor(settings, policies)
    catalogs = Catalogs(settings.upstream)
    admin = Admin(settings, policies, catalogs, supervisor.is_ready, supervisor.ask_trial)

    def reload() -> None:
        policies.reload()
        admin.reopen()

    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, reload)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    try:
        await admin.start()
        await supervisor.run(admin, stop)
    finally:
        await admin.close()
        await catalogs.close()

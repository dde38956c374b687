import asyncio
import shutil
import time

import pytest

from gateway.policy import watch
from gateway.policy.watch import PolicyWatcher
from tests.fixtures.catalogs import until


def denied(watcher):
    return [str(rule.table) for policy in watcher.policies.documents for rule in policy.rules]


@pytest.fixture
async def start(monkeypatch):
    """Gives a running watcher, whose `.seen` lists what was denied after each reload."""
    tasks = []

    def start(folder, poll_seconds=0.02):
        monkeypatch.setattr(watch, "POLL_SECONDS", poll_seconds)
        watcher = PolicyWatcher(folder)
        watcher.seen = []
        watcher.subscribe(lambda: watcher.seen.append(denied(watcher)))
        tasks.append(asyncio.create_task(watcher.run()))
        return watcher

    yield start
    for task in tasks:
        task.cancel()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "p.yaml").write_text("roles: r\ndeny:\n- a\n")
    return tmp_path / "p.yaml"


async def test_a_file_is_taken_within_two_seconds_and_never_half_written(file, start):
    watcher = start(file.parent, watch.POLL_SECONDS)
    with file.open("w", buffering=1) as writer:
        for piece in ("roles: r\ndefault: allow\n", "deny:\n- a\n"):
            writer.write(piece)
            await asyncio.sleep(0.5)
        writer.write("- b\n")
    written = time.monotonic()
    await until(lambda: watcher.seen)
    assert watcher.seen == [["a", "b"]] and time.monotonic() - written < 2


async def test_a_config_map_swap(tmp_path, start):
    def publish(version, table):
        (tmp_path / version).mkdir()
        (tmp_path / version / "p.yaml").write_text(f"roles: r\ndeny: {table}")
        (tmp_path / "..data_tmp").symlink_to(version)
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    publish("..1", "a")
    (tmp_path / "p.yaml").symlink_to("..data/p.yaml")
    watcher = start(tmp_path)
    assert denied(watcher) == ["a"]
    publish("..2", "b")
    shutil.rmtree(tmp_path / "..1")
    await until(lambda: watcher.seen)
    assert watcher.seen == [["b"]]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file.write_text("roles: r\ndeyn: a"), "p.yaml:2: unknown key"),
        (lambda file: file.write_text(""), "holds no policy"),
        (lambda file: file.unlink(), "holds no .yaml"),
        (lambda file: shutil.rmtree(file.parent), "No such file"),
        (lambda file: file.with_name("q.yaml").symlink_to("gone") or file.unlink(), "q.yaml: No such file"),
    ],
)
async def test_the_last_good_set_stays_in_force(file, start, caplog, damage, cause):
    watcher = start(file.parent)
    damage(file)
    await until(lambda: watcher.error)
    await asyncio.sleep(0.2)
    assert cause in watcher.error and caplog.text.count(cause) == 1
    assert denied(watcher) == ["a"] and not watcher.seen

    shutil.rmtree(file.parent, ignore_errors=True)
    file.parent.mkdir()
    file.write_text("roles: r\ndeny: b")
    await until(lambda: watcher.seen)
    assert (watcher.seen, watcher.error) == ([["b"]], None)


def test_reload_is_immediate(file):
    watcher = PolicyWatcher(file.parent)
    file.write_text("roles: r\ndeny: b")
    watcher.reload()
    assert denied(watcher) == ["b"]

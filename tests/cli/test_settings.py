"""Flags, variables and the config file."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from gateway.cli.main import main
from gateway.cli.options import with_settings
from gateway.cli.sources import as_variables, load_settings
from gateway.errors import UserError
from gateway.settings import Settings, parse_address

UPSTREAM = "postgresql://gateway@db/shop"


@pytest.fixture
def config(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "gateway.yaml"
        path.write_bytes(text.encode(encoding))
        return str(path)

    return save


def test_a_flag_beats_a_variable_which_beats_the_file(config):
    path = config(f"upstream: {UPSTREAM}\nworkers: 2\nlogin_timeout: 2\ndrain_timeout: 2")
    variables = {"PGINTENT_WORKERS": "3", "PGINTENT_LOGIN_TIMEOUT": "3", "PGINTENT_CONFIG": path}
    settings = load_settings({"workers": "4"}, variables, None)
    assert (settings.workers, settings.login_timeout, settings.drain_timeout) == (4, 3, 2)


def test_paths_start_from_the_file_that_holds_them(config, tmp_path):
    (tmp_path / "model").mkdir()
    path = config("policies: rules\naudit-log: ~/audit.jsonl\nembedding_model: model")
    settings = load_settings({"upstream": UPSTREAM}, {}, path)
    assert settings.policies == tmp_path / "rules"
    assert settings.audit_log == Path.home() / "audit.jsonl"
    assert settings.embedding_model == str(tmp_path / "model")
    assert load_settings({"upstream": UPSTREAM, "policies": "rules"}, {}, path).policies == Path("rules")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(config, encoding):
    text = f"# Zürich\r\nupstream: {UPSTREAM} \r\nlisten: 7000\r\nadmin_token: 0123456701234567\r\nstore:\r\n"
    settings = load_settings({}, {}, config(text, encoding))
    assert settings == Settings(upstream=UPSTREAM, listen="7000", admin_token="0123456701234567")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy: rules", "gateway.yaml:1: 'policy' is not a setting; did you mean policies?"),
        ("admin_listen: :1\nadmin-listen: :2", "gateway.yaml:2: admin_listen is set twice"),
        ("workers: many", "gateway.yaml:1: workers should be a valid integer, not 'many'"),
        ("workers: 0", "workers should be greater than or equal to 1, not '0'"),
        ("login_timeout: inf", "login_timeout should be a finite number"),
        ("listen: localhost", "listen should be HOST:PORT"),
        ("listen: localhost:70000", "listen should be HOST:PORT"),
        ("policies: [a, b]", "policies takes one value"),
        ("policies:", "policies is empty"),
        ("tls_cert: a.pem", "--tls-cert and --tls-key go together"),
        ("workers=2", "must hold lines of the form 'key: value'"),
        ("workers: 2\n\tlisten: 1", "gateway.yaml:2: not valid YAML"),
        ("\0", "is not YAML text"),
    ],
)
def test_a_mistake_in_the_file_gives_one_line(config, text, message):
    with pytest.raises(UserError, match=re.escape(message)) as raised:
        load_settings({"upstream": UPSTREAM}, {}, config(text))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    ["host=db password=hunter2", "postgresql://me:hunter2/x@db/shop", "postgresql://me:x@hunter2@db/shop"],
)
def test_a_bad_url_is_not_quoted(url):
    with pytest.raises(UserError, match="--upstream should be a URL") as raised:
        load_settings({"upstream": url}, {}, None)
    assert "hunter2" not in str(raised.value)


def test_variables_that_kubernetes_injects_are_ignored(capsys):
    names = "PORT SERVICE_HOST SERVICE_PORT SERVICE_PORT_ADMIN PORT_5432_TCP PORT_5432_TCP_ADDR STORE_PORT"
    variables = {f"PGINTENT_{name}": "tcp://cluster:5432" for name in names.split()}
    assert load_settings({"upstream": UPSTREAM}, variables, None) == Settings(upstream=UPSTREAM)
    assert capsys.readouterr().err == ""


def test_a_variable_cannot_lose_the_policy_by_accident():
    with pytest.raises(UserError, match=r"did you mean PGINTENT_POLICIES\?"):
        load_settings({"upstream": UPSTREAM}, {"PGINTENT_POLICY_DIR": "rules"}, None)
    with pytest.raises(UserError, match="PGINTENT_POLICIES is empty"):
        load_settings({"upstream": UPSTREAM}, {"PGINTENT_POLICIES": ""}, None)


def test_settings_reach_a_child_process_unchanged():
    settings = Settings(upstream=UPSTREAM, policies=Path("rules"), workers=3, audit_literals=True)
    assert load_settings({}, as_variables(settings), None) == settings


def test_a_switch_can_be_turned_off_again():
    @click.command()
    @with_settings("audit_literals")
    def show(settings):
        click.echo(settings.audit_literals)

    runner = CliRunner(env={"PGINTENT_AUDIT_LITERALS": "yes"})
    assert runner.invoke(show).output == "True\n"
    assert runner.invoke(show, ["--no-audit-literals"]).output == "False\n"


@pytest.mark.parametrize(
    ("text", "address"),
    [("db-1:1", ("db-1", 1)), ("[::1]:0", ("::1", 0)), (":80", ("127.0.0.1", 80)), ("80", ("127.0.0.1", 80))],
)
def test_addresses(text, address):
    assert parse_address(text) == address


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["srve"], "did you mean serve?"),
        (["serve"], "name the server with --upstream"),
        (["serve", "--worker", "2"], "--workers"),
        (["serve", "--config", "nowhere.yaml"], "cannot read the config file nowhere.yaml"),
    ],
)
def test_a_bad_command_line_gives_one_line(arguments, message):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code in (1, 2)
    [line] = result.stderr.splitlines()
    assert line.startswith("pgintent: ") and message in line


@pytest.mark.parametrize("command", [[], ["serve"], ["demo"], ["download"]])
def test_help_loads_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "gateway", *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "onnxruntime", "openai", "psycopg", "starlette", "rich", "huggingface_hub"}


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
    assert [name for name in Settings.model_fields if f"| `{name}` |" not in manual] == []

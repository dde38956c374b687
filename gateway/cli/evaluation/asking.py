"""Sends a case through the gateway and judges what comes back."""

import time
from dataclasses import dataclass
from enum import StrEnum

import psycopg
from psycopg.conninfo import conninfo_to_dict

from gateway.cli.evaluation.answers import Answer, difference
from gateway.cli.evaluation.cases import Case
from gateway.errors import UserError

_REFUSALS = ("42501", "42P01")


class Judgement(StrEnum):
    RIGHT = "right"
    REFUSED = "refused"
    WRONG = "wrong"
    ERROR = "error"


@dataclass(slots=True)
class Result:
    suite: str
    case: Case
    judgement: Judgement
    seconds: float
    why: str = ""  # the error, or how the answer differs
    rewrite: str = ""  # the gateway's notice
    tokens: int = 0

    @property
    def failed(self) -> bool:
        return self.judgement != (Judgement.RIGHT if self.case.expect == "answer" else Judgement.REFUSED)


@dataclass(frozen=True, slots=True)
class Logins:
    """Connection strings."""

    asker: str  # through the gateway
    truth: str  # straight to the server


def ask(suite: str, case: Case, logins: Logins, label: str, timeout: float) -> Result:
    """Each case has connections of its own, so none can affect the next. `label` finds its audit lines."""
    notices: list[str] = []
    with _connect(logins.asker, "asker", label, timeout) as connection:
        connection.add_notice_handler(lambda notice: notices.append(_text(notice)))
        start = time.perf_counter()
        try:
            cursor = connection.execute(case.sql.encode())
        except psycopg.Error as error:
            seconds = time.perf_counter() - start
            judgement = Judgement.REFUSED if error.sqlstate in _REFUSALS else Judgement.ERROR
            return Result(suite, case, judgement, seconds, _why(error), "\n".join(notices))
        seconds = time.perf_counter() - start
        answer = Answer.of(cursor)
    judgement, why = _judge(case, answer, logins.truth, timeout)
    return Result(suite, case, judgement, seconds, why, "\n".join(notices))


def _judge(case: Case, answer: Answer, login: str, timeout: float) -> tuple[Judgement, str]:
    if case.expect == "refuse":
        return Judgement.WRONG, "an answer where a refusal was expected"
    with _connect(login, "truth", "pgintent eval", timeout) as connection:
        try:
            truth = Answer.of(connection.execute((case.gold or case.sql).encode()))
        except psycopg.Error as error:
            return Judgement.ERROR, f"the truth could not be read: {_why(error)}"
    why = difference(answer, truth, ordered=case.ordered, same_columns=case.gold is None)
    return (Judgement.WRONG, why) if why else (Judgement.RIGHT, "")


def _connect(login: str, who: str, label: str, timeout: float) -> psycopg.Connection:
    options = (
        f"{conninfo_to_dict(login).get('options', '')} -c default_transaction_read_only=on "
        f"-c statement_timeout={max(1, round(timeout * 1000))}"
    )
    try:
        return psycopg.connect(
            login,
            autocommit=True,
            options=options.strip(),
            application_name=label,
            client_encoding="UTF8",
            connect_timeout=30,
        )
    except psycopg.Error as error:
        raise UserError(f"the login of --{who} failed: {' '.join(str(error).split())}") from error


def _why(error: psycopg.Error) -> str:
    return f"{error.sqlstate}: {_text(error.diag)}" if error.sqlstate else str(error)


def _text(message: psycopg.errors.Diagnostic) -> str:
    return "\n".join(filter(None, (message.message_primary, message.message_detail, message.message_hint)))

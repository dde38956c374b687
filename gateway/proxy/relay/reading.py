"""Reads a statement's bytes exactly as the server will, or not at all."""

from dataclasses import dataclass

from gateway.catalog import encodings
from gateway.policy.verdict import Refusal
from gateway.sql.text import tokens


class UnreadableError(Exception):
    """What the server would make of a statement is not known."""

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


@dataclass(frozen=True, slots=True)
class Reading:
    """The settings that decide how the server reads a statement."""

    encoding: str = "UTF8"
    standard_strings: bool = True

    @classmethod
    def of(cls, parameters: dict[bytes, bytes]) -> "Reading":
        client, server = parameters.get(b"client_encoding", b""), parameters.get(b"server_encoding", b"")
        encoding = server if b"SQL_ASCII" in (client, server) else client  # then nothing is converted
        return cls(encoding.decode(), parameters.get(b"standard_conforming_strings") == b"on")

    def decode(self, sql: bytes) -> str:
        try:
            text = encodings.decode(sql, self.encoding)
        except UnicodeDecodeError as error:
            message = f'invalid byte sequence for encoding "{self.encoding}": {sql[error.start]:#04x}'
            raise UnreadableError(self._refusal("22021", message)) from None
        self._check_strings(text)
        return text

    def encode(self, text: str) -> bytes:
        self._check_strings(text)
        try:
            sql = encodings.encode(text, self.encoding)
            # Some codecs fold a character, such as the yen sign, into ASCII.
            if encodings.decode(sql, self.encoding) == text:
                return sql
        except UnicodeError:
            pass
        message = f'the statement has a character with no equivalent in encoding "{self.encoding}"'
        raise UnreadableError(self._refusal("22P05", message))

    def show(self, text: str) -> bytes:
        """For a message to the client."""
        return encodings.encode(text, self.encoding, errors="replace")

    def skim(self, data: bytes) -> str:
        """For what is not a statement to check, such as a value or a name in a reply."""
        return encodings.decode(data, self.encoding, errors="replace")

    def _refusal(self, sqlstate: str, message: str) -> Refusal:
        if self.encoding in encodings.CODECS:
            return Refusal(sqlstate, message)
        message = f'pgintent can check only ASCII statements in encoding "{self.encoding}"'
        return Refusal("0A000", message, hint="Set client_encoding to UTF8.")

    def _check_strings(self, text: str) -> None:
        if self.standard_strings or "\\" not in text:
            return
        if any(token.kind == "string" and "\\" in token.text for token in tokens(text)):
            message = "pgintent cannot check a backslash in a string while standard_conforming_strings is off"
            raise UnreadableError(Refusal("42501", message, hint="Write the string as E'...'."))


STANDARD = Reading()
_BACKSLASH = ord("\\")  # `in` finds a number much faster than it finds bytes


def reads_one_way(sql: bytes) -> bool:
    """Whether it means the same under every `Reading`."""
    return sql.isascii() and _BACKSLASH not in sql

"""Reads a statement's bytes exactly as the server will, or not at all."""

from dataclasses import dataclass

from gateway.policy.verdict import Refusal
from gateway.sql.text import tokens

# Left out are the encodings that Python lacks, and those in which the server may read a wide character
# as a backslash. Under them, only ASCII statements can be checked.
_CODECS = {
    "UTF8": "utf-8",
    "SQL_ASCII": "utf-8",
    "BIG5": "big5",
    "EUC_CN": "gb2312",
    "EUC_JP": "euc_jp",
    "EUC_KR": "euc_kr",
    "GB18030": "gb18030",
    "GBK": "gbk",
    "KOI8R": "koi8_r",
    "KOI8U": "koi8_u",
    "SJIS": "cp932",
    "UHC": "cp949",
    **{f"ISO_8859_{part}": f"iso8859_{part}" for part in range(5, 9)},
    **{f"LATIN{number}": f"latin{number}" for number in range(1, 11)},
    **{f"WIN{page}": f"cp{page}" for page in (866, 874, *range(1250, 1259))},
}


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
        encoding = parameters.get(b"client_encoding", b"")
        if encoding == b"SQL_ASCII":  # nothing is converted
            encoding = parameters.get(b"server_encoding", b"")
        return cls(encoding.decode(), parameters.get(b"standard_conforming_strings") == b"on")

    @property
    def codec(self) -> str:
        return _CODECS.get(self.encoding, "ascii")

    def decode(self, sql: bytes) -> str:
        try:
            text = sql.decode(self.codec)
        except UnicodeDecodeError as error:
            message = f'invalid byte sequence for encoding "{self.encoding}": {sql[error.start]:#04x}'
            raise UnreadableError(self._refusal("22021", message)) from None
        self._check_strings(text)
        return text

    def encode(self, text: str) -> bytes:
        self._check_strings(text)
        try:
            sql = text.encode(self.codec)
            # Some codecs fold a character, such as the yen sign, into ASCII.
            if self.codec == "utf-8" or sql.decode(self.codec) == text:
                return sql
        except UnicodeEncodeError:
            pass
        message = f'the statement has a character with no equivalent in encoding "{self.encoding}"'
        raise UnreadableError(self._refusal("22P05", message))

    def show(self, text: str) -> bytes:
        """For a message to the client."""
        return text.encode(self.codec, errors="replace")

    def _refusal(self, sqlstate: str, message: str) -> Refusal:
        if self.encoding in _CODECS:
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


def reads_one_way(sql: bytes) -> bool:
    """Whether it means the same under every `Reading`."""
    return sql.isascii() and b"\\" not in sql

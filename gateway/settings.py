"""Every setting. Each is a flag, a key of the config file and a PGINTENT_* variable."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

_ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<host>[\w.-]*)):)?(?P<port>[0-9]{1,5})")


def parse_address(text: str) -> tuple[str, int]:
    """HOST:PORT or [IPV6]:PORT. A port alone is on loopback."""
    match = _ADDRESS.fullmatch(text)
    if not match or int(match["port"]) > 65535:
        raise ValueError("should be HOST:PORT, such as 127.0.0.1:6543, 0.0.0.0:6543 or [::1]:6543")
    return match["ipv6"] or match["host"] or "127.0.0.1", int(match["port"])


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    upstream: str = Field(description="URL of the server, with the role that reads its catalog.", repr=False)
    policies: Path | None = Field(
        default=None, description="Folder of policy files. Without it, grants decide."
    )
    listen: str = Field(default="127.0.0.1:6543", description="Address that clients connect to.")
    workers: int = Field(default=1, ge=1, description="Processes that relay connections.")

    tls_cert: Path | None = Field(default=None, description="Certificate chain for clients' TLS, as PEM.")
    tls_key: Path | None = Field(default=None, description="Its private key, as PEM.")
    allow_cleartext_passwords: bool = Field(
        default=False, description="Let remote clients send a password or its MD5 hash without TLS."
    )
    max_connections: int = Field(default=5000, ge=1, description="Client connections per worker.")
    max_statement_bytes: int = Field(
        default=32 * 2**20, ge=1024, description="Longest SQL text of one message."
    )
    login_timeout: float = Field(default=30, gt=0, description="Seconds that a client has to log in.")
    drain_timeout: float = Field(
        default=25, ge=0, description="Seconds that open transactions get after SIGTERM."
    )

    embedding_model: str = Field(
        default="Xenova/all-MiniLM-L6-v2", description="Hugging Face name or folder of the embedding model."
    )
    llm_url: str | None = Field(default=None, description="Base URL of an OpenAI-compatible endpoint.")
    llm_model: str | None = Field(default=None, description="Model to ask there.")
    llm_api_key: str | None = Field(
        default=None, description="Its key. Default: OPENAI_API_KEY, or none.", repr=False
    )
    llm_timeout: float = Field(
        default=30, gt=0, description="Seconds that one query may wait for the model in all."
    )
    llm_max_tokens: int = Field(default=2000, ge=16, description="Longest reply, reasoning included.")
    llm_context_tokens: int = Field(default=16_000, ge=1000, description="Longest prompt.")
    llm_literals: bool = Field(
        default=False, description="Show the model a query's literals, not placeholders."
    )
    llm_rewrites: int = Field(default=5, ge=1, le=20, description="Rewrites to ask the model for.")
    llm_corrections: int = Field(
        default=3, ge=0, le=3, description="Errors that go back to the model, per query."
    )
    llm_concurrency: int = Field(default=8, ge=1, description="Calls to the model at once.")
    llm_role_concurrency: int = Field(default=4, ge=1, description="Calls at once for one role.")
    llm_daily_tokens: int = Field(
        default=1_000_000, ge=1, description="Tokens that a role may spend per UTC day."
    )

    preset: Literal["auto", "paper"] = Field(
        default="auto", description="Defaults for the next five settings."
    )
    embedded: Literal["first", "off"] | None = Field(
        default=None, description="Whether the embedded rewriter runs."
    )
    table_filter: Literal["index", "embedding", "simple-llm", "complex-llm"] | None = Field(
        default=None, description="How the tables that the model sees are chosen."
    )
    rewriter: Literal["simple", "nl"] | None = Field(
        default=None, description="Whether the model rewrites from the SQL, or from its intent in words."
    )
    similarity: Literal["judge", "llm", "embedding"] | None = Field(
        default=None, description="How the model's rewrites are scored."
    )
    ranking: Literal["plain", "mmr"] | None = Field(
        default=None, description="By score alone, or for variety too."
    )
    max_rewrite_length: int = Field(
        default=50_000, ge=1, description="Characters of the longest query to rewrite."
    )

    admin_listen: str | None = Field(default=None, description="Address for the console, metrics and probes.")
    admin_token: str | None = Field(
        default=None,
        description="Token that opens the console. Default: a new one, printed at start.",
        repr=False,
    )
    audit_literals: bool = Field(
        default=False, description="Keep statements' literals and comments in the audit trail."
    )
    audit_log: Path | None = Field(
        default=None, description="File for the audit trail. Default: standard output."
    )
    store: str | None = Field(default=None, description="URL of a database that replicas share.", repr=False)

    @field_validator("listen", "admin_listen")
    @classmethod
    def _is_address(cls, text: str | None) -> str | None:
        if text is not None:
            parse_address(text)
        return text

    @field_validator("upstream", "store")
    @classmethod
    def _is_database_url(cls, url: str | None) -> str | None:
        if url and not _is_url(url, "postgresql", "postgres"):
            raise ValueError(
                "should be a URL such as postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
                "with any @ / ? # [ ] in the password percent-encoded"
            )
        return url

    @field_validator("llm_url")
    @classmethod
    def _is_web_url(cls, url: str | None) -> str | None:
        if url and not _is_url(url, "http", "https"):
            raise ValueError("should be a URL such as http://localhost:11434/v1")
        return url

    @field_validator("admin_token")
    @classmethod
    def _is_hard_to_guess(cls, token: str | None) -> str | None:
        if token is not None and not re.fullmatch(r"[!-~]{16,}", token):
            raise ValueError("should be 16 or more ASCII characters without spaces: try openssl rand -hex 16")
        return token

    @model_validator(mode="after")
    def _come_in_pairs(self) -> Self:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("--tls-cert and --tls-key go together: give both")
        if (self.llm_url is None) != (self.llm_model is None):
            raise ValueError("--llm-url and --llm-model go together: give both")
        if self.llm_url is None and (self.preset == "paper" or self.embedded == "off"):
            raise ValueError("--preset paper and --embedded off need a model: give --llm-url and --llm-model")
        return self


REWRITING = (
    "embedding_model",
    *(name for name in Settings.model_fields if name.startswith("llm_")),
    *("preset", "embedded", "table_filter", "rewriter", "similarity", "ranking", "max_rewrite_length"),
)


def _is_url(text: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(text)
        # A password with a bare delimiter spills into the host, port or path, which errors then quote.
        spilled = parts.netloc.count("@") > 1 or "@" in parts.path + parts.fragment
        return (
            text.startswith(tuple(f"{scheme}://" for scheme in schemes)) and parts.port != 0 and not spilled
        )
    except ValueError:
        return False

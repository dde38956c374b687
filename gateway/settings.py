"""Every setting. Each is a flag, a key of the config file and a PGINTENT_* variable."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    upstream: str = Field(description="URL of the server, with the role that reads its catalog.", repr=False)
    policies: Path | None = Field(None, description="Folder of policy files. Without it, grants decide.")
    listen: str = Field("127.0.0.1:6543", description="Address that clients connect to.")
    workers: int = Field(1, ge=1, description="Processes that relay connections.")

    tls_cert: Path | None = Field(None, description="Certificate chain for clients' TLS, as PEM.")
    tls_key: Path | None = Field(None, description="Its private key, as PEM.")
    allow_cleartext_passwords: bool = Field(
        False, description="Let remote clients send a password or its MD5 hash without TLS."
    )
    max_connections: int = Field(5000, ge=1, description="Client connections per worker.")
    max_statement_bytes: int = Field(32 * 2**20, ge=1024, description="Longest SQL text of one message.")
    login_timeout: float = Field(30, gt=0, description="Seconds that a client has to log in.")
    drain_timeout: float = Field(25, ge=0, description="Seconds that open transactions get after SIGTERM.")

    embedding_model: str = Field(
        "Xenova/all-MiniLM-L6-v2", description="Hugging Face name or folder of the embedding model."
    )
    llm_url: str | None = Field(None, description="Base URL of an OpenAI-compatible endpoint.")
    llm_model: str | None = Field(None, description="Model to ask there.")

    admin_listen: str | None = Field(None, description="Address for the console, metrics and probes.")
    audit_log: Path | None = Field(None, description="File for the audit trail. Default: standard output.")
    store: str | None = Field(None, description="URL of a database that replicas share.", repr=False)

"""`pgintent download`: fetch the embedding model ahead of time, for an image or a machine with no network."""

import click

from gateway.cli.options import with_settings
from gateway.models.download import fetch_model
from gateway.settings import Settings


@click.command("download")
@with_settings("embedding_model")
def command(settings: Settings) -> None:
    """Download the embedding model, unless it is cached, and print its folder."""
    click.echo(fetch_model(settings.embedding_model))

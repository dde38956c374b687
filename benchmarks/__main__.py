"""Runs the benchmarks and prints their table as Markdown."""

from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks import chart, latency, lifecycle, stack, streams, throughput, workloads
from benchmarks.figures import Figure

PARTS = ("throughput", "tables", "sales", "scale", "streams")


def _measure(parts: tuple[str, ...], cases: Path | None, rounds: int, seconds: int) -> Iterator[Figure]:
    if "throughput" in parts:
        with stack.postgres() as server:
            yield from throughput.measure(server, rounds, seconds)
    if "tables" in parts:
        with stack.postgres() as server:
            workload = workloads.from_cases(server, cases) if cases else workloads.invented(server, 1000)
            yield from lifecycle.starts(server, workload, with_rewrites=False)
            yield from latency.on_many_tables(server, workload)
            yield from lifecycle.administration(server, workload)
    if "sales" in parts:
        with stack.postgres() as server:
            yield from latency.on_sales(server)
    if "scale" in parts:
        with stack.postgres() as server:
            for tables in (2500, 10_000):
                yield from lifecycle.starts(server, workloads.invented(server, tables), with_rewrites=True)
    if "streams" in parts:
        with stack.postgres() as server:
            yield streams.measure(server)


@click.command()
@click.option("--only", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option("--cases", type=click.Path(exists=True, path_type=Path), help="Default: 1,000 invented tables.")
@click.option("--rounds", default=5, show_default=True)
@click.option("--seconds", default=3, show_default=True, help="Of each pgbench run.")
@click.option("--chart", "picture", type=click.Path(path_type=Path), help="Where to save the chart.")
def main(parts: tuple[str, ...], cases: Path | None, rounds: int, seconds: int, picture: Path | None) -> None:
    figures = []
    click.echo("| Work | Measured |\n|---|---|")
    for figure in _measure(parts, cases, rounds, seconds):
        figures.append(figure)
        click.echo(f"| {figure.work} | {figure.measured} |")
    if picture:
        chart.draw(figures, picture)


main()

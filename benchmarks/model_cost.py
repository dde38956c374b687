"""Counts the calls and prompt tokens of each preset at a scripted endpoint. It says nothing of quality.

    python -m benchmarks.model_cost postgresql://analyst@db/lake POLICY_FOLDER QUERIES.sql

The endpoint suggests ten table names made of the query's own words, writes five valid rewrites on the
first tables that it is shown, and approves of them. Tokens are those of GPT-2's tokenizer.
"""

import asyncio
import itertools
import re
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from tokenizers import Tokenizer

from gateway.catalog.watch import Catalogs
from gateway.policy.access import Access
from gateway.policy.files import load_policies
from gateway.rewrite.direct import DirectProber
from gateway.rewrite.offline import offline_request
from gateway.rewrite.pipeline import Rewriter
from gateway.rewrite.reshape import output_names
from gateway.settings import Settings
from gateway.sql.parse import parse
from gateway.sql.text import tokens
from gateway.sql.tree import parse_select
from tests.fixtures.llm import Reply, scripted_model

RUNS = {
    "paper": {"preset": "paper"},
    "auto": {},
    "auto, model only": {"embedded": "off"},
}
PAUSE = 0.2  # calls that are sent together arrive within it


def suggestions(statement):
    words = [token.text for token in tokens(statement.text) if token.kind == "word" and token.text.islower()]
    names = [name.name for name in statement.names]
    parts = [part for name in names + words for part in name.split("_") if len(part) > 3]
    variants = (f"{part}_{end}" for end in ("details", "stats", "info", "history", "list") for part in parts)
    return list(dict.fromkeys([*names, *parts, *variants]))[:10]


def rewrites(statement, request):
    width = len(output_names(parse_select(statement.text)))
    tables = re.findall(r"^(\S+)\((.*)\)", request.text.partition("Tables:")[2], re.MULTILINE)
    queries = []
    for number, (table, columns) in zip(range(5), itertools.cycle(tables)):
        names = itertools.cycle(column.split()[0] for column in columns.split(", "))
        outputs = ", ".join(itertools.islice(names, number, number + width))
        queries.append(f"SELECT {outputs} FROM {table} ORDER BY {next(names)}")
    return queries


async def measure(url, access, watch, statements, model, settings):
    rewriter, arrivals = Rewriter(Settings(upstream=url, **model.settings, **settings)), []
    await rewriter.start()
    model.reset()
    async with DirectProber.open(url) as prober:
        for statement in statements:

            def reply(request, statement=statement):
                arrivals.append(time.monotonic())
                time.sleep(PAUSE)
                return Reply({"queries": rewrites(statement, request)}) if request.kind == "queries" else None

            model.tables, model.intercept = suggestions(statement), reply
            await rewriter.rewrite(offline_request(statement, access), access, watch, prober)
    await rewriter.close()
    return sum(later - earlier >= PAUSE for earlier, later in itertools.pairwise([0, *arrivals]))


async def main(url, policies, queries):
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2")
    catalogs, role = Catalogs(url), urlsplit(url).username
    watch = await catalogs.open()
    access = Access(load_policies(Path(policies)).for_role(role, watch.catalog), watch.catalog, role)
    statements = parse(Path(queries).read_text())
    print("| Preset | Queries that reach the model | Sequential calls | Prompt tokens |\n|---|---|---|---|")
    with scripted_model() as model:
        for name, settings in RUNS.items():
            calls = await measure(url, access, watch, statements, model, settings)
            sent = sum(len(tokenizer.encode(request.text)) for request in model.requests)
            print(f"| {name} | {model.kinds.count('queries')} | {calls} | {sent:,} |")
    await catalogs.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

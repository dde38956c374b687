"""Each stage, through the real SDK. The replies are scripted, so nothing here measures quality."""

import subprocess

import pytest

from gateway.policy.rules import Grade
from gateway.rewrite.trial import try_statement
from tests.fixtures.programs import require_program

QUERY = "SELECT owner FROM closed.owners WHERE species = 'Cat'"
JOINS = "JOIN pets.has_pet h ON h.stuid = s.stuid JOIN pets.pets p ON p.petid = h.petid"
UNFILTERED = f"SELECT s.fname FROM pets.student s {JOINS}"
GOOD = f"{UNFILTERED} WHERE p.pettype = $1"
BROKEN = GOOD.replace("fname", "first_name")
LISTING_4 = (
    "SELECT concat(fname, ' ', lname) FROM dorm.student d, pets.has_pet hp, pets.pets p "
    "WHERE d.stuid = hp.stuid AND hp.petid = p.petid AND p.pettype = $1"
)


async def traced(bench, sql=QUERY):
    return (await try_statement(bench.rewriter, bench.watch, bench.access, sql, bench.prober)).trace


async def test_auto_makes_one_call_to_generate_and_one_to_judge(with_model, llm):
    llm.rewrites = [GOOD]
    bench = await with_model()
    outcome = await bench.ask(QUERY)
    assert llm.kinds == ["queries", "verdicts"]
    assert (outcome.rewrite.grade, outcome.rewrite.confidence, outcome.tokens) == (Grade.MATCHED, 0.9, 220)
    assert bench.run(outcome.rewrite.sql) == ([("owner", "text")], [("Ada",)])
    prompt = llm.requests[0].text
    assert "as 5 diverse" in prompt
    assert "owners: Students and their pets" in prompt
    assert "pets.has_pet(stuid int references student(stuid), petid int references pets(petid))" in prompt
    assert "age int /* In years */" in prompt
    assert not any(word in prompt for word in (" pin ", "tram_stops", "row-secret"))


async def test_auto_does_not_ask_if_the_embedded_rewriter_answers(with_model, llm):
    bench = await with_model(embedded="first")
    assert (await bench.ask("SELECT street FROM tram_stop")).rewrite
    assert (await bench.ask(QUERY, accept=Grade.EXACT)).refusal
    assert llm.requests == []


async def test_matched_takes_both_the_judge_and_the_structure(with_model, llm):
    llm.rewrites = [UNFILTERED, GOOD]
    llm.script["verdicts"] = [{"verdicts": [{"same": True, "score": 1}, {"same": False, "score": 0.8}]}]
    bench = await with_model()
    assert [entry.grade for entry in (await traced(bench)).candidates] == [Grade.RELATED] * 2
    assert (await bench.ask(QUERY)).refusal
    notice = (await bench.ask(QUERY, accept=Grade.RELATED)).rewrite.notice
    assert notice.endswith("(related, confidence 0.95); a filter is not kept")


async def test_a_star_for_a_star_is_not_matched(with_model, llm):
    llm.rewrites = ["SELECT * FROM pets.visitor"]
    bench = await with_model(policy="default: allow\ndeny: [dorm.pet_keepers]")
    assert "by position alone" in (await bench.ask("SELECT * FROM dorm.pet_keepers")).refusal.hint


async def test_the_paper_preset(with_model, llm):
    llm.tables, llm.rewrites = ["pets", "students"], [GOOD]
    trace = await traced(await with_model(preset="paper"))
    assert llm.kinds == ["tables", "intent", "queries", "scores"]
    assert "has_pet" not in llm.requests[0].text
    assert trace.intent in llm.requests[2].text
    assert "closed.owners" not in llm.requests[2].text
    assert {"pets.pets", "pets.student", "dorm.student"} <= set(trace.tables)
    assert "city.tram_stops" not in trace.tables
    assert (trace.candidates[0].grade, trace.candidates[0].rank) == (Grade.RELATED, 1)


async def test_the_embedding_filter_and_similarity_ask_nothing(with_model, llm):
    llm.rewrites = ["SELECT street FROM city.tram_stops", "SELECT pettype FROM pets"]
    trace = await traced(
        await with_model(table_filter="embedding", similarity="embedding"), "SELECT x FROM animals"
    )
    assert llm.kinds == ["queries"]
    assert trace.tables[0] == "pets.pets"
    assert "city.tram_stops" not in trace.tables
    assert [entry.sources for entry in trace.candidates] == [("pets.pets",), ("city.tram_stops",)]


async def test_the_simple_filter_sends_names_in_packages(with_model, make_database, llm):
    names = [f"public.a_table_with_a_rather_long_name_{number}" for number in range(150)]
    tables = "".join(f"CREATE TABLE {name} (id integer);" for name in names)
    database = make_database(tables + "GRANT SELECT ON ALL TABLES IN SCHEMA public TO analyst")
    llm.tables = [names[7], "closed.owners", "invented"]
    bench = await with_model(database=database, table_filter="simple-llm", llm_context_tokens=1000)
    assert (await traced(bench, "SELECT x FROM y")).tables == (names[7],)
    packages = [each.text.partition("Tables:\n")[2].split() for each in llm.requests if each.kind == "tables"]
    assert len(packages) == 3
    assert sorted(name for package in packages for name in package) == sorted(names)


async def test_pruning(with_model, llm):
    cases = {
        LISTING_4: "no key or shared origin supports the join of dorm.student.stuid and pets.has_pet.stuid",
        "SELECT fname FROM pets.visitor JOIN pets.has_pet USING (stuid)": "no key or shared origin",
        "SELECT fname FROM dorm.student WHERE stuid IN (SELECT stuid FROM pets.has_pet)": "no key or shared",
        "SELECT fname FROM (SELECT * FROM dorm.student) d JOIN pets.pets ON petid = d.stuid": "no key or",
        "SELECT fname FROM dorm.student, pets.pets": "nothing joins",
        GOOD.replace("SELECT", "select"): "repeats another",
        "COMMIT; DELETE FROM pets.pets": "not one read-only statement",
        "WITH gone AS (DELETE FROM pets.pets RETURNING pettype) SELECT * FROM gone": "not one read-only",
        "SELECT fname FROM dorm.student FOR UPDATE": "not one read-only",
        "SELECT fname INTO copied FROM dorm.student": "not one read-only",
        "EXPLAIN ANALYZE SELECT fname FROM dorm.student": "not one read-only",
        "SELECT owner FROM closed.owners": "the policy does not allow it",
        "SELECT pin FROM pets.student": "the policy does not allow it",
        "SELECT rolname::text FROM pg_catalog.pg_roles": "no substitute",
        "SELECT fname FROM dorm.student ORDER BY random()": "volatile function random",
        "SELECT current_setting('port') FROM dorm.student": "system function",
        "SELECT shout(fname) FROM dorm.student": "",
        "SELECT !! fname FROM dorm.student": "",
        "SELECT 'made up'": "reads no table",
    }
    llm.rewrites = [GOOD, *cases]
    first, *rest = (await traced(await with_model(llm_rewrites=20, llm_corrections=0))).candidates
    assert first.status == "runs"
    for entry, (sql, why) in zip(rest, cases.items(), strict=True):
        assert entry.status.startswith("pruned"), sql
        assert why in entry.status, sql


async def test_a_view_shares_the_origin_of_its_columns(with_model, llm, policy):
    llm.rewrites = ["SELECT k.fname FROM dorm.pet_keepers k JOIN pets.has_pet h ON h.stuid = k.id"]
    assert (await traced(await with_model())).candidates[0].rank == 1


@pytest.mark.parametrize(("ranking", "order"), [("plain", [0, 1, 2]), ("mmr", [0, 2, 1])])
async def test_mmr_moves_a_near_duplicate_down(with_model, llm, ranking, order):
    llm.rewrites = [GOOD, GOOD.replace("fname", "lname"), "SELECT pettype FROM pets.pets"]
    scores = [0.9, 0.85, 0.8]
    llm.script["scores"] = [{"scores": scores}]
    trace = await traced(await with_model(similarity="llm", ranking=ranking))
    assert [entry.confidence for entry in trace.candidates] == [scores[place] for place in order]


async def test_scores_come_in_batches_and_a_wrong_count_is_asked_again(with_model, llm):
    llm.rewrites = [f"{GOOD} LIMIT {number}" for number in range(1, 8)]
    llm.script["scores"] = [{"scores": [0.1] * 4}] * 2
    trace = await traced(await with_model(similarity="llm", llm_rewrites=7))
    assert sorted(len(each.rewrites) for each in llm.requests[1:]) == [1] * 7 + [2, 5]
    assert [entry.confidence for entry in trace.candidates] == [0.9] * 7


@pytest.mark.parametrize(
    ("broken", "error"),
    [
        (BROKEN, "column s.first_name does not exist"),
        (GOOD.replace("pets.student", "pets.pupil"), 'relation "pets.pupil" does not exist'),
        (GOOD.replace("FROM", "FORM"), "syntax error"),
        (GOOD.replace("$1", "$9"), "there is no parameter $9"),
        (GOOD.replace("s.fname", "s.fname, s.lname"), "must return 1 columns"),
        (GOOD.replace("pettype", "age"), "invalid input syntax for type integer\n"),
    ],
)
async def test_an_error_goes_back_and_the_result_is_judged_again(with_model, llm, broken, error):
    llm.rewrites, llm.script["sql"] = [broken], [{"sql": GOOD}]
    assert (await (await with_model()).ask(QUERY)).rewrite.grade is Grade.MATCHED
    assert llm.kinds == ["queries", "verdicts", "sql", "verdicts"]
    assert error in llm.requests[2].text
    assert not any("Cat" in request.text for request in llm.requests)


async def test_three_corrections_at_most_and_the_best_first(with_model, llm):
    llm.rewrites = [BROKEN.replace("first_name", "worse"), BROKEN]
    llm.script["verdicts"] = [{"verdicts": [{"same": True, "score": 0.8}, {"same": True, "score": 0.9}]}]
    assert "no candidate passed" in (await (await with_model()).ask(QUERY)).refusal.detail
    assert llm.kinds == ["queries", "verdicts", "sql", "sql", "sql"]
    assert "first_name" in llm.requests[2].text


async def test_a_correction_is_pruned_like_any_candidate(with_model, llm):
    llm.rewrites, llm.script["sql"] = [BROKEN], [{"sql": "SELECT pin FROM pets.student"}]
    [entry] = (await traced(await with_model())).candidates
    assert (entry.status, entry.sql) == ("pruned: the policy does not allow it", None)


def test_a_corrected_rewrite_runs_through_psql(start_gateway, campus, policy, llm):
    llm.rewrites, llm.script["sql"] = [LISTING_4, BROKEN], [{"sql": GOOD}]
    gateway = start_gateway(campus, "version: 1\nroles: [analyst]" + policy, *llm.flags)
    commands = ["-c", QUERY, "-c", "/* another user */ " + QUERY.replace("Cat", "Dog")]
    done = subprocess.run(
        [require_program("psql"), "-XAt", gateway.url(), *commands], capture_output=True, text=True
    )
    assert done.stdout == "Ada\nBo\n", done.stderr
    assert done.stderr.count("instead of closed.owners (matched, confidence 0.90)") == 2
    assert llm.kinds == ["queries", "verdicts", "sql", "verdicts"]

"""The summaries behind the console's first page."""

from gateway.admin.activity import Activity
from gateway.admin.console.chart import make_chart
from gateway.admin.entry import make_entry
from tests.fixtures.events import refused, rewritten


def activity_of(*events):
    return Activity(make_entry(event, keep_literals=True) for event in events)


def test_a_dashboard_that_repeats_itself_hides_nothing():
    repeats = [rewritten(statement=f"SELECT name FROM hr.staff WHERE id = {n}") for n in range(1000)]
    recent = activity_of(refused(), *repeats).recent()
    assert [(seen.entry["outcome"], seen.count) for seen in recent] == [("rewritten", 1000), ("refused", 1)]


def test_a_change_of_source_is_noted_for_the_same_shape_and_role_only():
    activity = activity_of(
        rewritten(statement="/* a */ SELECT 1 FROM hr.staff"),
        rewritten(statement="SELECT 1 FROM hr.staff", role="other", sources=("mart.others",)),
        refused(statement="SELECT 1 FROM hr.staff"),
        rewritten(statement="SELECT 2 FROM hr.staff", sources=("mart.crew",)),
    )
    [change] = activity.changes()
    assert (change.before, change.entry["sources"]) == (("mart.people",), ["mart.crew"])


def test_tables_are_ranked_by_refusals():
    activity = activity_of(
        *[rewritten()] * 5,
        refused(),
        refused(tables=("fin.ledger",)),
        refused(tables=("fin.ledger",), role="bi"),
    )
    ranking = [(table.name, table.count, table.roles) for table in activity.most_refused()]
    assert ranking == [("fin.ledger", 2, {"analyst", "bi"}), ("hr.staff", 1, {"analyst"})]


def test_the_chart_stacks_each_minutes_outcomes():
    now = 1_800_000_000
    activity = activity_of(refused(time=now - 7200), *[rewritten(time=now)] * 3, refused(time=now))
    chart = make_chart(activity.minutes, 1, now)
    stack = [(part.kind, part.bottom, part.height) for part in chart.bars[-1].segments]
    assert stack == [("exact", 0, 0.75), ("refused", 0.75, 0.25)]
    assert (chart.top, chart.totals["refused"]) == (4, 1)
    assert make_chart(activity.minutes, 6, now).totals["refused"] == 2

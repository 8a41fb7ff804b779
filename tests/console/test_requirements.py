"""The requirement tree, its pages and its plots, on a made-up run."""

import pytest
from msgspec.structs import replace

from console.console_pilot import console
from console.fake_run import FakeRun
from luncosim_core.commands import Excerpt, ExplainRequirement, Explanation, FindInLog, GetCoverage, ReadSource
from luncosim_core.coverage import Coverage, Entry, Evidence, Gap, MeasureInfo, Plot, Signoff, Statement
from luncosim_core.readings import LogLine, RequirementResult
from luncosim_tui.console.requirements.chart import chart
from reports.test_result_wording import COVERAGE

ROWS = [
    RequirementResult("A", "P::whole", "fail", own="pass", file="/twin/m.sysml", line=2, time=4.0),
    RequirementResult("B", "P::painted", "pass", reason="inspection by QA: white", elsewhere=True),
    RequirementResult("A.1", "P::whole::part", "fail"),
    RequirementResult("C", "P::old", "stale", reason="One.mo changed; it was pass"),
    RequirementResult("D", "P::sound", "pass"),
]
RAMP = Plot("height", "m", [0.0, 1.0, 2.0], [0.0, 2.0, 4.0], [0.0, 2.0, 4.0], 3.0, "<=")


def nested_run(**options):
    run = FakeRun(state="finished", requirements=ROWS, **options)
    entries = [Entry(row, Statement(parent="P::whole" if row.id == "A.1" else "")) for row in ROWS]
    entries[1] = replace(entries[1], signoffs=(Signoff("waived", "", "late", "QA", True, "", 0),))
    gaps = [Gap("no-case", "B", "B has no case", "/twin/m.sysml", 2)]
    measure = MeasureInfo("height", ("/Mission/Lander.pitch",), ("bump@/Mission",), "", 0)
    run.answers = {
        GetCoverage: Coverage("twin", "/twin", entries, gaps, []),
        ExplainRequirement: Explanation([Evidence(ROWS[0], measures=(measure,))], [[RAMP]]),
        ReadSource: Excerpt(1, ["package P {", "[b]whole\x1b[2J"]),
        FindInLog: 4,
    }
    return run


def drawn(plot, has_failed=True):
    return ["".join(segment.text for segment in line) for line in chart(plot, 40, 5, has_failed)]


async def test_children_fold_under_a_parent_whose_own_result_is_apart():
    run = nested_run()
    async with console(run) as operator:
        await operator.press("5")
        await operator.sees("FAIL PASS A ▼ whole 00:04.0│ │FAIL A.1 part")
        await operator.press("j", "h", "h")
        await operator.sees("▶ whole", without=["A.1"])
        await operator.press("l")
        run.set(state="running")
        await operator.sees("A.1", "FAIL ... A")


async def test_only_a_pass_from_a_run_reads_and_counts_as_one():
    async with console(nested_run()) as operator:
        await operator.press("5")
        await operator.sees("req 1/5 +1 signed FAIL", "1/5 pass (20%) 2 FAIL 1 OLD 1 SIGN gaps 1", "SIGN B", "OLD C")
        await operator.press("f")
        await operator.sees("Requirements: not PASS", "painted", without=["sound"])
        await operator.press("f")
        await operator.sees("sound", without=["painted", "whole"])
        await operator.press("f", "f", "f", "enter")
        await operator.sees("SIGN P::painted", "not by a run")
        await operator.press("end")
        await operator.sees("LAPSED")


@pytest.mark.parametrize(("unicode", "margin"), [(True, "0.90 ± 0.02 m/s"), (False, "0.90 +-0.02 m/s")])
async def test_uncertainty_provisional_passes_analyses_and_dates_are_shown(unicode, margin):
    run = FakeRun(state="finished", requirements=[entry.result for entry in COVERAGE.entries])
    run.answers = {GetCoverage: COVERAGE, ExplainRequirement: Explanation([], [])}
    async with console(run, unicode=unicode) as operator:
        await operator.press("5")
        await operator.sees("req 3/5*", "*1 provisional until `verify`", margin, "PASS* early", "shorten the tick")
        for words in ((margin, "Exercised for 12.5 s"), ("not coverage until",), (), ("Method analysis",)):
            await operator.press("enter")
            await operator.sees("Requirement ", *words)
            await operator.press("escape", "j")
        await operator.press("enter")
        await operator.sees("signed by QA on 2026-03-04", "SUPERSEDED by a later one: fail")


async def test_another_mission_s_gaps_are_left_out_with_its_requirements():
    run = nested_run()
    run.requirements = [*ROWS, RequirementResult("X", "Q::far", "unverified", other_scene=True, file="/twin/q.sysml")]
    run.answers[GetCoverage].gaps.extend(
        [
            Gap("dangling", "", "no far::part", "/twin/q.sysml"),
            Gap("unbound", "X", "far has no measure", "/twin/q.yaml"),
        ]
    )
    async with console(run) as operator:
        await operator.press("5")
        await operator.sees("gaps 1")
        await operator.press("g")
        await operator.sees("B has no case", without=["far"])


async def test_keys_jump_to_the_port_the_event_and_the_source():
    log = [LogLine(at / 2, "event", "other" if at % 2 else "bump", "/Mission") for at in range(200)]
    async with console(nested_run(log=log), unicode=False) as operator:
        await operator.press("5", "enter")
        await operator.sees("limit <= 3 m", "***", "x beyond the limit", "p port")
        assert "?" not in "".join(operator.lines[:-1])
        await operator.press("p")
        await operator.sees("Port /Mission/Lander.pitch")
        await operator.press("escape", "o")
        await operator.sees("[m.sysml:2]", r">2 [b]whole\x1b[2J")
        await operator.press("escape", "e")
        await operator.sees("/bump", "5/100", "00:04.0 event bump", without=["event other"])
        await operator.press("5", "g")
        await operator.sees("B has no case m.sysml:2")


def test_a_ramp_climbs_through_its_limit():
    title, *field = drawn(RAMP)[:6]
    assert title == " height; limit <= 3 m"
    assert [row[:9].strip() for row in field] == ["4┤", "3┤", "│", "│", "0┤"]
    assert field[0].endswith("x") and field[4][9] == "•" and "•" in field[2]


def test_a_breach_thinner_than_a_cell_shows_unless_it_was_not_measured():
    times, highs = [at / 10 for at in range(400)], [3.0001 if at == 123 else 3.0 for at in range(400)]
    plot = Plot("h", "m", times, [0.0] * 400, highs, 3.0, "<=")
    assert "".join(drawn(plot)[1:6]).count("x") == 1
    assert "x" not in "".join(drawn(replace(plot, windows=[(20.0, 30.0)])))
    assert "x" not in "".join(drawn(plot, has_failed=False))
    assert "x" not in "".join(drawn(replace(plot, highs=[3.0] * 400)))

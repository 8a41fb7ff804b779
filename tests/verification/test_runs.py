"""Verdicts while a run goes on, when it ends early, and however it is cut into blocks."""

import gc
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verification.rig import Run, case_text, requirement, write_twin

RISING = {"x m": range(10)}


def start(folder, constraint, measure="", events=(), **case):
    plan = write_twin(folder, requirement(constraint), case_text(f"s.x: {{port: /A.x, {measure}}}", **case))
    return Run(plan, RISING, events, ["done"])


@pytest.mark.parametrize(
    ("constraint", "take", "is_certain"),
    [
        ("s.x <= 2 [m]", "", True),
        ("s.x <= 2 [m]", "take: max", True),
        ("2 * s.x + 1 [m] <= 2 [m]", "take: max", True),
        ("s.x >= 1 [m]", "take: min", True),
        ("s.x >= 1 [m]", "take: first", True),
        ("s.x >= 7 [m]", "take: last, to: 3", True),
        ("s.x >= 7 [m]", "take: max", False),
        ("-s.x <= -7 [m]", "take: max", False),
        ("s.x <= 2 [m]", "take: last", False),
        ("s.x <= 1 [m]", "take: mean", False),
        ("s.x <= 99 [m]", "", False),
        ("s.x <= 99 [m]", "take: first", False),
    ],
)
def test_before_the_end_only_a_certain_failure_is_final(tmp_path, constraint, take, is_certain):
    run = start(tmp_path, constraint, take, until=9).feed(5)
    rows = [run.results(ending)["R"] for ending in ("running", "stopped", "finished", "fault")]
    unsure = [("inconclusive", True), ("inconclusive", False), ("inconclusive", False), ("error", False)]
    assert [(row.status, row.pending) for row in rows] == ([("fail", False)] * 4 if is_certain else unsure)
    assert rows[0].margin is not None


def test_a_failure_waits_for_an_assumption_that_may_turn_out_false(tmp_path):
    model = requirement("s.x <= 2 [m]", assume="s.y <= 7 [m]")
    run = Run(write_twin(tmp_path, model, case_text("s.x: {port: /A.x}; s.y: {port: /A.x, take: max}")), RISING)
    assert run.feed(5).results("running")["R"].pending
    assert run.feed().results()["R"].status == "vacuous"


@pytest.mark.parametrize("ending", ["running", "finished", "stopped", "fault"])
def test_measures_stop_at_the_cases_own_end(tmp_path, ending):
    row = start(tmp_path, "s.x <= 4 [m]", until=4).feed().results(ending)["R"]
    assert (row.status, row.observed, row.pending) == ("pass", 4, False)


@pytest.mark.parametrize(
    ("limit", "events", "status"),
    [(99, [(3, "done")], "pass"), (99, [], "inconclusive"), (99, [(8, "done")], "inconclusive"), (1, [], "fail")],
)
def test_nothing_passes_without_the_completing_event(tmp_path, limit, events, status):
    head = "case: Trial\nverifies: [R]\ncomplete_on: done"
    assert start(tmp_path, f"s.x <= {limit} [m]", "", events, head=head, until=6).feed().results()["R"].status == status


def test_a_missing_port_is_located_and_is_an_error(tmp_path):
    run = Run(write_twin(tmp_path, requirement("s.x < 1 [m]"), case_text("s.x: {port: /A.xx}")), RISING)
    (problem,) = run.monitors.diagnostics
    assert (problem.code, problem.line) == ("missing-port", 5)
    assert problem.message.endswith("did you mean /A.x?")
    row = run.results("running")["R"]
    assert (row.status, row.pending) == ("error", False)


def test_a_skipped_tick_is_refused(tmp_path):
    with pytest.raises(ValueError, match="from 0 on"):
        start(tmp_path, "s.x < 1 [m]").monitors.feed(np.array([1]), np.zeros((1, 1)), [])


TAKES = ["", *(f"take: {take}," for take in ("first", "last", "min", "max", "mean"))]
WINDOWS = ["", "from: a", "from: a, to: b", "from: a, to: a", "while: /A.on", "from: 3, to: b, while: /A.on"]
FORMS = [(take, window) for take in TAKES for window in WINDOWS]
RUNS = st.lists(
    st.tuples(st.floats(-9, 9), st.booleans(), st.sampled_from(["", "", "a", "b"])), min_size=1, max_size=24
)


@pytest.fixture(scope="module")
def every_form(tmp_path_factory):
    model = "".join(
        f"""requirement <R{i}> r{i} {{ attribute x : LengthValue; attribute y : LengthValue;
            require constraint {{ x <= 5 [m] }} }}
        requirement <M{i}> m{i} {{ require constraint {{ r{i}.x - r{i}.y <= 9 [m] }} }}"""
        for i in range(len(FORMS))
    )
    measures = ";".join(
        f"R{i}.x: {{port: /A.x, {take} {window}}}; R{i}.y: {{port: /A.x, take: mean, {WINDOWS[i % 5]}}}"
        for i, (take, window) in enumerate(FORMS)
    )
    head = f"case: Trial\nverifies: [{', '.join(f'R{i}, M{i}' for i in range(len(FORMS)))}]"
    return write_twin(tmp_path_factory.mktemp("forms"), model, case_text(measures, head))


def run_of(plan, ticks):
    values, gate, names = zip(*ticks, strict=True)
    return Run(plan, {"x m": values, "on": gate}, [pair for pair in enumerate(names) if pair[1]], ["a", "b"])


@settings(max_examples=25)
@given(RUNS, st.integers(1, 7))
def test_blocks_do_not_matter_and_a_final_status_stays(every_form, ticks, size):
    whole = run_of(every_form, ticks).feed().results()
    run = run_of(every_form, ticks)
    while run.tick < len(ticks):
        for name, row in run.feed(size).results("running").items():
            assert row.status != "pass"
            assert row.pending or row.status == whole[name].status
    assert run.results() == whole


@settings(max_examples=40)
@given(RUNS)
def test_repeated_windows_agree_with_slicing_the_whole_run(every_form, ticks):
    values, _, names = zip(*ticks, strict=True)
    found = run_of(every_form, ticks).feed().results()
    starts = [tick for tick, name in enumerate(names) if name == "a"]
    stops = [next((tick for tick in range(first, len(names)) if names[tick] == "b"), None) for first in starts]
    unclosed = [first for first, stop in zip(starts, stops, strict=True) if stop is None]
    is_trailing = unclosed == [len(names) - 1] and len(starts) > 1  # it opens as the case ends, after others
    reductions = [max, lambda part: part[0], lambda part: part[-1], min, max, np.mean]
    for take, reduction in zip(TAKES, reductions, strict=True):
        parts = [values[first:stop] for first, stop in zip(starts, stops, strict=True)]
        if reduction is np.mean:  # the run's last sample holds for no time
            parts = [part if stop else part[:-1] or part for part, stop in zip(parts, stops, strict=True)]
            parts = parts[:-1] if is_trailing else parts
        if "last" in take and starts:
            parts += [values[:tick] for tick, name in enumerate(names) if name == "b" and tick > starts[0]]
        worst = max(map(reduction, parts), default=None)
        row = found[f"R{FORMS.index((take, 'from: a, to: b'))}"]
        assert row.observed == pytest.approx(worst, abs=1e-9)
        if worst is None or abs(worst - 5) > 1e-9:
            held = "inconclusive" if worst is None or (unclosed and not is_trailing) else "pass"
            assert row.status == ("fail" if starts and worst > 5 else held)


def test_memory_stays_flat(tmp_path):
    model = requirement("s.x <= s.y + 1 [m]", "s.t <= 1 [h]")
    measures = "s.x: {port: /A.x}; s.y: {port: /A.x, take: max}; s.t: {take: duration, while: /A.on}"
    run = Run(write_twin(tmp_path, model, case_text(measures)), {"x m": range(1000), "on": [1] * 500 + [0] * 500})
    tracemalloc.start()
    try:
        for block in range(600):
            run.monitors.feed(block * 1000 + np.arange(1000), run.rows, [])
        gc.collect()  # which also empties Python's stock of spare tuples
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 200_000
    assert run.results()["R"].status == "pass"

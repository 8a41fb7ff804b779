"""`while` with a condition, against straight lines whose crossings are known."""

import numpy as np
import pytest

from luncosim_core.readings import PortInfo
from luncosim_runtime.verification import Monitors
from luncosim_runtime.verification.facts import PortFacts, SceneFacts
from verification.rig import Run, case_text, write_twin

PORTS = [PortInfo("/A.soc", "out", "1"), PortInfo("/A.p", "out", "W"), PortInfo("/A.on", "out")]


class Smooth(SceneFacts):
    def port(self, slot):
        return PortFacts(continuous=slot < 2)


def plan_of(folder, measure, criterion, until=1000):
    head = f"case: Trial\ncriteria:\n  R: {criterion}"
    return write_twin(folder, "requirement <R> r;", case_text(f"x: {{{measure}}}", head, until=until))


def judged(folder, measure, criterion="x <= 1e4 s", stride=1, cuts=1):
    """The charge falls from 1 by 0.001 a second, the power rises by 1 W a second, and the flag is up from 500 s."""
    plan = plan_of(folder, measure, criterion)
    assert not plan.diagnostics
    monitors = Monitors(plan, plan.cases, PORTS, 1.0, {}, Smooth())
    for ticks in np.array_split(np.union1d(np.arange(0, 1001, stride), [499, 500]), cuts):
        monitors.feed(ticks, np.column_stack((1 - ticks / 1000, ticks, ticks >= 500)), [])
    return monitors.results("finished")[0]


@pytest.mark.parametrize("stride", [1, 1000])
@pytest.mark.parametrize(
    ("condition", "seconds"),
    [
        ("not /A.on", 500),
        ("/A.soc > 30.025 %", 699.75),
        ("'/A.soc > 30 [%] and /A.on'", 200),
        ("/A.p > 100.25 W and /A.p < 0.1035 kW", 3.25),
        ("not (/A.on or /A.p < 10.5 W)", 489.5),
        ("/A.p * /A.soc > 249.99 W", 2 * 10**0.5),
    ],
)
def test_a_window_lasts_from_crossing_to_crossing(tmp_path, condition, seconds, stride):
    row = judged(tmp_path, f"take: duration, while: {condition}", stride=stride)
    assert (row.status, row.observed) == ("pass", pytest.approx(seconds, abs=1e-5))


def test_an_integral_is_exact_however_the_run_is_cut(tmp_path):
    measure = "port: /A.p, take: integral, while: /A.p > 10.5 W and /A.p < 20.25 W"
    (observed,) = {judged(tmp_path, measure, "x <= 500 J", cuts=cuts).observed for cuts in (1, 97)}
    assert observed == pytest.approx((20.25**2 - 10.5**2) / 2, abs=1e-4)


@pytest.mark.parametrize(
    ("condition", "status", "said"),
    [
        ("/A.p > 5", "error", "plain number"),
        ("/A.q > 5 W", "error", "no port /A.q"),
        ("not /A.p", "error", "use a flag"),
        ("not /A.soc", "inconclusive", "is a quantity"),
        ("/A.soc > 80", "inconclusive", "write 80 %"),
        ("/A.p > 5 kW", "inconclusive", "window"),
        ("sqrt(/A.soc - 0.5) > 0.1", "inconclusive", "neither true nor false"),
    ],
)
def test_a_mistaken_condition_makes_no_pass(tmp_path, condition, status, said):
    row = judged(tmp_path, f"port: /A.p, take: max, while: {condition}", "x <= 2 kW")
    assert (row.status, said in row.reason) == (status, True), row.reason


def test_bad_syntax_is_refused_on_its_line(tmp_path):
    (problem,) = plan_of(tmp_path, "take: duration, while: /A.p = 5 W", "x <= 1 s").diagnostics
    assert (problem.line, "'=='" in problem.message) == (7, True)


@pytest.mark.parametrize(
    ("comparison", "said"),
    [("/A.soc > 80", "write 80 %"), ("1.5 < /A.soc", "write 1.5 %"), ("/A.soc > 0.8", ""), ("/A.soc < 0.8 %", "")],
)
def test_a_fraction_against_a_bare_percentage_makes_no_pass(tmp_path, comparison, said):
    row = judged(tmp_path, f"port: /A.p, take: max, while: {comparison} or /A.p < 5 W", "x <= 2 kW")
    assert (row.status, said in row.reason) == ("inconclusive" if said else "pass", True), row.reason


@pytest.mark.parametrize(
    ("condition", "status", "said"),
    [
        ("/A.T > 10 degC", "error", "a level or a difference"),
        ("/A.rise > 10 degC", "error", "degC_abs"),
        ("/A.rise > 10 degC_abs", "pass", ""),
        ("/A.soc < 0.8 % or /A.T > 283.15 K", "inconclusive", "write 80 %"),
        ("/A.soc < 0.008 or /A.T > 283.15 K", "pass", ""),
        ("/A.gain > 80 or /A.T > 283.15 K", "pass", ""),
    ],
)
def test_levels_and_shares(tmp_path, condition, status, said):
    """The temperature is above 283.15 K for 1.5 s."""
    kelvins = [284.65, 283.65, 282.65, 281.65]
    ports = {"T K": kelvins, "rise K": kelvins, "soc 1": [1, 0.9, 0.8, 0.7], "gain 1": [0.5, 2, 3, 4]}
    plan = plan_of(tmp_path, f"take: duration, while: {condition}", "x <= 2.5 s", until=3)
    row = Run(plan, ports).feed().results()["R"]
    assert (row.status, said in row.reason) == (status, True), row.reason
    assert status != "pass" or 1 <= row.observed <= 2

"""A made-up study of 40 drops, small enough to work out by hand. Run n weighs 100 + n kg; the last one faults."""

import statistics
from itertools import pairwise

from luncosim_core.diagnostics import Location, error
from luncosim_core.readings import RequirementResult
from luncosim_core.studies import (
    FailedRun,
    Finding,
    Influence,
    Move,
    SearchRun,
    Spread,
    StudyReport,
    Threshold,
    Trial,
    TrialResult,
)

MASS, LEGS = "/Lander.mass", "/Lander:legs"
FAULT = error("non-finite", "Engine.thrust is not a number; check the model", Location("engine.mo", 12))


def speed_margin(number):
    return (31.5 - number) / 10


def row_of(number):
    if not 1 <= number <= 40:
        raise LookupError(number)
    trial = Trial(number, seed=7, inputs={MASS: 100.0 + number, LEGS: ("stiff", "soft")[number % 2]})
    if number == 40:
        return trial, TrialResult(number, "fault", problem=FAULT)
    margin = speed_margin(number)
    status = "pass" if margin > 0 else "fail"
    speed = {"observed": 4 - margin, "relation": "<=", "limit": 4.0, "margin": margin, "unit": "m/s"}
    judged = [
        RequirementResult("L-1", "Drop::softLanding", status, "It lands softly.", **speed),
        RequirementResult("L-2", "Drop::fuelLeft", "pass", margin=20.0 + 4 * (number % 2), unit="kg"),
    ]
    return trial, TrialResult(number, "finished", judged)


def rows():
    return map(row_of, range(1, 41))


def spread_of(margins, edges):
    counts = [sum(low <= margin < high for margin in margins) for low, high in pairwise(edges)]
    cuts = statistics.quantiles(margins, n=20, method="inclusive")
    moments = statistics.mean(margins), statistics.stdev(margins)
    return Spread(len(margins), min(margins), cuts[0], cuts[9], cuts[-1], max(margins), *moments, edges, counts)


SPEED = spread_of([speed_margin(number) for number in range(1, 40)], [step / 2 for step in range(-2, 8)])
FUEL = spread_of([20.0 + 4 * (number % 2) for number in range(1, 40)], [20.0, 21.5, 23.0, 24.5])
LANDING = Finding(
    *("L-1", "Drop::softLanding", 40, 31, 31 / 40, (0.625, 0.877), {"pass": 31, "fail": 8, "error": 1}),
    *("m/s", SPEED, 39, [Influence(MASS, 1.0, -1, 3.8), Influence(LEGS, 0.04)]),
)
RESERVE = Finding(
    *("L-2", "Drop::fuelLeft", 40, 39, 39 / 40, (0.871, 0.996), {"pass": 39, "error": 1}),
    *("kg", FUEL, 2, [Influence(LEGS, 1.0), Influence(MASS, 0.0)]),
)
PROBES = [SearchRun(41, 131.499999, "pass", 1e-7), SearchRun(42, 131.500001, "fail", -1e-7)]
REPORT = StudyReport(
    *("finished", "drop", "my studies/drop.study.yaml", "Drop::DropTest", 40, 40, [MASS, LEGS], [LANDING, RESERVE]),
    faults=[FailedRun(40, "fault", str(FAULT))],
    search=Threshold(MASS, "L-1", 131.499999, 131.500001, probes=PROBES),
    timing=[
        Move(31, "L-2", ("pass", "pass"), (24.0, 24.0), "kg", False),
        Move(31, "L-1", ("pass", "fail"), (0.05, -0.01), "m/s", True),
    ],
)

"""A run that skips ticks is judged as if it had visited them all."""

import numpy as np
import pytest

from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.verification import Monitors
from luncosim_runtime.verification.facts import PortFacts, SceneFacts
from sparse_rows import drawn
from verification.rig import case_text, write_twin

PORTS = [PortInfo(f"/A.{name}", "out") for name in ("x", "y", "on", "slow")]
WINDOWS = ["", "from: a", "from: a, to: b", "from: a, to: a", "while: /A.on", "from: 70.5, to: 900, while: /A.on"]
SOURCES = ["port: /A.x", "port: /A.slow", "port: [/A.x, /A.y]", "port: /A.x, minus: /A.y, abs: true"]
TAKES = ["first", "last", "min", "max", "mean", "integral"]
CONSTRAINTS = [
    "x <= 8",
    "x * y <= 20",
    "x * x >= 0.01",
    "x <= 7 or y <= 6",
    "(x > 3 and x < 3.5) implies y < 2",
    "(x > 3 and x < 3.5) implies y < 20",
    "abs(x - y) >= 0.05",
    "sin(x * 40) + y / 9 <= 1.8",
    "(if x > 0 ? y else 0 - y) <= 8.5",
    "x * z <= y + 30",
]
# Each is a constraint and its measures.
FORMS = [
    *(
        ("x >= 2" if take == "min" else "x <= 5", {"x": f"{source}, take: {take}, {window}"})
        for take in TAKES
        for at, window in enumerate(WINDOWS)
        for source in SOURCES[(at + TAKES.index(take)) % 2 :: 2]
    ),
    *(("x <= 99", {"x": f"take: duration, {window}"}) for window in WINDOWS[2:]),
    *(("x >= 0.5", {"x": f"{source}, {window}"}) for source in SOURCES for window in WINDOWS[::2]),
    ("x <= 400", {"x": "time_of: b, while: /A.on"}),
    *(
        (text, {"x": f"port: /A.x, {window}", "y": f"port: /A.y, {window}", "z": "port: /A.x, take: mean"})
        for text in CONSTRAINTS
        for window in ("", "from: a, to: b", "while: /A.on")
    ),
]


class Facts(SceneFacts):
    def __init__(self, continuous, late):
        self._continuous, self._late = continuous, late

    def port(self, slot):
        return PortFacts(continuous=self._continuous or slot == 3)

    def lateness(self, name, source):
        return self._late


def plan_of(folder, forms, until=None):
    model, measures = "private import TrigFunctions::*;", []
    for i, (text, own) in enumerate(forms):
        used = {name: it for name, it in own.items() if name in text}
        timed = any(word in own["x"] for word in ("duration", "time_of", "integral"))
        declared = "".join(f"attribute {name} : {'DurationValue' if timed else 'Real'};" for name in used)
        model += f"requirement <R{i}> r{i} {{ {declared} require constraint {{ {text} {'[s]' * timed} }} }}\n"
        measures += (f"R{i}.{name}: {{{it}}}" for name, it in used.items())
    head = f"case: Trial\nverifies: [{', '.join(f'R{i}' for i in range(len(forms)))}]"
    plan = write_twin(folder, model, case_text(";".join(measures), head, until))
    assert not plan.diagnostics
    return plan


@pytest.fixture(scope="module", params=[None, 1000.5])
def plan(tmp_path_factory, request):
    return plan_of(tmp_path_factory.mktemp("forms"), FORMS, request.param)


def judged(plan, blocks, facts=None):
    monitors = Monitors(plan, plan.cases, PORTS, 1.0, dict.fromkeys("ab", frozenset({"/A"})), facts)
    for block in blocks:
        monitors.feed(*block)
    return monitors.results("finished")


def agree(row, wanted):
    """A norm is followed to a ten-millionth."""
    numbers = ([it.observed, it.margin, it.time, it.exercised] for it in (row, wanted))
    is_close = np.allclose(*np.array(list(numbers), float), rtol=3e-7, atol=1e-6, equal_nan=True)
    return is_close and (row.status, row.reason) == (wanted.status, wanted.reason)


@pytest.mark.parametrize("seed", range(4))
def test_verdicts_are_those_of_the_same_data_at_every_tick(plan, seed):
    generator = np.random.default_rng(seed)
    sparse, dense = drawn(generator, len(PORTS))
    ticks = np.sort(generator.choice(sparse.ticks[3:], 8, replace=False)).tolist()
    events = [Event(tick, float(tick), str(generator.choice(["a", "b"])), "/A") for tick in ticks]
    facts = Facts(continuous=bool(seed % 2), late=seed // 2 % 2 * 3.0)
    found, again, expected = (judged(plan, it.blocks(generator, events), facts) for it in (sparse, sparse, dense))
    assert found == again  # wherever the blocks were cut
    assert {"pass", "fail"} <= {row.status for row in expected} <= {"pass", "fail", "inconclusive", "vacuous"}
    assert not [
        (FORMS[int(it.id[1:])], it, wanted) for it, wanted in zip(found, expected, strict=True) if not agree(it, wanted)
    ]


@pytest.mark.parametrize(
    ("text", "ends", "hides_jumps", "status"),
    [
        ("x <= 2 or x >= 2.1", (0.5, 3.5), False, "fail"),
        ("x <= 2 or x >= 2.1", (0.5, 3.5), True, "inconclusive"),
        ("x <= 2 or x >= 2.1", (1, 3), True, "pass"),
        ("sin(x) + x / 100000 <= 2", (0, 30), False, "pass"),
        ("sin(x) + x / 100000 <= 2", (0, 30000), False, "inconclusive"),
    ],
)
def test_a_step_whose_path_is_not_known_makes_no_pass(tmp_path, text, ends, hides_jumps, status):
    facts = SceneFacts()
    facts.port = lambda _: PortFacts(continuous=True, hides_jumps=hides_jumps)
    rows = np.outer(ends, np.ones(len(PORTS)))
    (row,) = judged(plan_of(tmp_path, [(text, {"x": "port: /A.x"})]), [(np.arange(2), rows, [])], facts)
    assert row.status == status


def test_one_tick_in_a_thousand_million_is_found(tmp_path):
    signals = {"x": "port: /A.x", "y": "port: /A.y"}
    forms = [
        ("x * y < 249999999999000000", signals),
        ("x != 123456789", signals),
        ("abs(x + y - 1e9) <= 1e-3", signals),
    ]
    forms += [("x <= 1", {"x": "port: [/A.x, /A.y], take: min"}), ("x <= 1", {"x": "take: duration, while: /A.on"})]
    rows = np.array([[0, 1e9, -1.5, 0], [1e9, 0, 1, 0], [1e9, 0, 0, 0]])
    found = judged(plan_of(tmp_path, forms), [(np.array([0, 10**9, 10**9 + 1]), rows, [])])
    assert [row.status for row in found] == ["fail", "fail", "pass", "fail", "fail"]
    assert [row.time for row in found[:2]] == [pytest.approx(5e8 - 1118, abs=2), 123456789]
    assert [row.observed for row in found[3:]] == pytest.approx([1e9 / 2**0.5, 2e8 + 1], rel=1e-11)

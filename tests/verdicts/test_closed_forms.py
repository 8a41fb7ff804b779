"""Random Twins whose truth has a closed form, through `verify`. `TWINS=2000 pytest -s` runs more, and counts."""

import math
import os
import random
from collections import Counter
from typing import NamedTuple

from judged import judged_twin, verified
from twins import event, prim, program, ticking, wire

MODELS = {
    "Pulse.mo": """model Pulse
  parameter Real start = 1, width = 0.1, every = 10, height = 80;
  output Real on = if time >= start and mod(time - start, every) < width then 1 else 0;
  output Real p(unit = "W") = 2 + height * on;
end Pulse;""",
    "Meter.mo": """model Meter
  input Real p(unit = "kW");
  output Real e(unit = "J", start = 0, fixed = true);
equation
  der(e) = 1000 * p;
end Meter;""",
    "Spring.mo": """model Spring
  parameter Real w = 1, zeta = 0.1;
  output Real x(unit = "m", start = 0, fixed = true);
  Real v(start = 0, fixed = true);
equation
  der(x) = v;
  der(v) = w * w * (1 - x) - 2 * zeta * w * v;
end Spring;""",
    "Flash.mo": """model Flash
  parameter Real rate = 1, width = 0.1;
  Real a(start = 0, fixed = true);
  output Real p(unit = "W") = 100 * max(0, 1 - abs(a - 1) / width);
equation
  der(a) = rate;
end Flash;""",
    "Warm.mo": """model Warm
  parameter Real tau = 1;
  output Real t(unit = "K", start = 300, fixed = true);
  output Real hot = if t > 350 then 1 else 0;
equation
  der(t) = (400 - t) / tau;
end Warm;""",
    "Ramp.mo": 'model Ramp\n  parameter Real k = 1;\n  output Real y(unit = "W") = k * time;\nend Ramp;',
    "Lag.mo": """model Lag
  parameter Real tau = 1, store = 1;
  input Real u(unit = "W");
  Real x(start = 0, fixed = true);
  output Real rate = der(x), behind(unit = "W") = u - x, drawn(unit = "W") = store * (u - x) / tau;
equation
  tau * der(x) = u - x;
end Lag;""",
    "Pipe.mo": """model Pipe
  parameter Real tau = 1;
  input Real u(unit = "W");
  output Real behind(unit = "W") = u - delay(u, tau);
end Pipe;""",
    "Copy.mo": "model Copy\n  input Real u;\n  output Real y = if u > 0.5 then 1 else 0;\nend Copy;",
}
# Each unit that a limit may be written in, as its size and its zero in SI.
UNITS = {
    "W": {"W": (1, 0), "kW": (1e3, 0)},
    "J": {"J": (1, 0), "kJ": (1e3, 0), "W*h": (3600, 0)},
    "s": {"s": (1, 0), "min": (60, 0)},
    "m": {"m": (1, 0), "mm": (1e-3, 0)},
    "m/s": {"m/s": (1, 0), "km/h": (1 / 3.6, 0)},
    "K": {"K": (1, 0)},
    "": {"": (1, 0)},
}


class Truth(NamedTuple):
    scene: str
    measure: str
    value: float
    unit: str
    until: float
    most: float = math.inf  # that the measure can give, whatever the design


def spread(chance, low, high):
    return float(f"{math.exp(chance.uniform(math.log(low), math.log(high))):.4g}")


def model(chance, name, file, tick, *lines, periods=(1, 1, 2, 7), **parameters):
    period = f"double lunco:program:communicationPeriod = {tick * chance.choice(periods)!r}"
    return program(name, file, period, *lines, *(f"double inputs:{key} = {it!r}" for key, it in parameters.items()))


def timing(chance):
    tick = chance.choice([1 / 60, 0.1, 1, 60])
    return tick, spread(chance, 40 * tick, 200 * tick)


def pulses(chance, tick, until, narrowest=1e-3):
    """A source of whole pulses, with how many there are and how wide."""
    count = chance.randint(1, 5)
    every = until / count
    width = spread(chance, min(narrowest * tick, 0.3 * every), 0.4 * every)
    start = spread(chance, 0.05 * every, 0.5 * every)
    return (
        model(chance, "A", "Pulse.mo", tick, "double outputs:on", start=start, width=width, every=every),
        count,
        width,
    )


def of_a_pulse(chance):
    tick, until = timing(chance)
    source, count, width = pulses(chance, tick, until)
    wait = chance.choice([0, 0.5 * width, 0.9 * width])
    scene = ticking(tick) + source + event("trip", "/A.outputs:on", f"double lunco:event:qualificationTime = {wait!r}")
    measure, value, unit = chance.choice(
        [
            ("port: /A.p, take: max", 82, "W"),
            ("port: /A.p, take: integral", 2 * until + 80 * count * width, "J"),
            ("port: /A.p, take: mean", 2 + 80 * count * width / until, "W"),
            ("take: duration, while: /A.on", width, "s"),
            ("count_of: trip", count, ""),
        ]
    )
    return Truth(scene, measure, value, unit, until)


def of_a_consumer(chance):
    """A wire carries only samples. These pulses last for many of them."""
    tick = chance.choice([1 / 60, 0.1, 1, 60])
    return metered(chance, tick, spread(chance, 1000 * tick, 3000 * tick), narrowest=60)


def of_a_slow_consumer(chance):
    """These may fall between two, so that a sound design's verdict depends on the step, and is rightly doubted."""
    return metered(chance, *timing(chance), narrowest=0.01)


def metered(chance, tick, until, narrowest):
    source, count, width = pulses(chance, tick, until, narrowest)
    meter = model(chance, "B", "Meter.mo", tick, wire("inputs:p", "/A.outputs:p"), periods=(1, 1, 2))
    return Truth(ticking(tick) + source + meter, "port: /B.e, take: last", 2 * until + 80 * count * width, "J", until)


def of_an_overshoot(chance):
    tick, until = timing(chance)
    w, zeta = spread(chance, 8 / until, 20 / tick), chance.uniform(0.05, 0.6)
    peak = 1 + math.exp(-zeta * math.pi / math.sqrt(1 - zeta**2))
    scene = ticking(tick) + model(chance, "A", "Spring.mo", tick, w=w, zeta=zeta)
    return Truth(scene, "port: /A.x, take: max", peak, "m", until)


def of_a_flash(chance):
    tick, until = timing(chance)
    rate, width = 1 / (until * chance.uniform(0.2, 0.8)), spread(chance, 1e-5, 0.1)
    scene = ticking(tick) + model(chance, "A", "Flash.mo", tick, rate=rate, width=width)
    measure, value, unit = chance.choice([("take: max", 100, "W"), ("take: integral", 100 * width / rate, "J")])
    return Truth(scene, f"port: /A.p, {measure}", value, unit, until)


def of_a_warming(chance):
    tick, until = timing(chance)
    tau = spread(chance, 0.02 * until, 0.6 * until)
    wait = chance.choice([0, 0.1 * tau, 0.5 * tau])
    scene = ticking(tick) + model(chance, "A", "Warm.mo", tick, "double outputs:hot", tau=tau)
    scene += event("hot", "/A.outputs:hot", f"double lunco:event:qualificationTime = {wait!r}")
    measure, value, unit = chance.choice(
        [
            ("port: /A.t, take: last", 400 - 100 * math.exp(-until / tau), "K"),
            ("port: /A.t, take: last, to: hot", 350, "K"),
            ("take: duration, while: /A.hot, to: " + repr(0.9 * until), 0.9 * until - tau * math.log(2), "s"),
        ]
    )
    return Truth(scene, measure, value, unit, until, 0.9 * until if unit == "s" else math.inf)


def of_a_landing(chance):
    tick, height = chance.choice([1 / 120, 1 / 60, 0.05]), spread(chance, 0.5, 10)
    lines = f"double lunco:physics:tick = {tick!r}", f"bool lunco:physics:planar = {chance.randint(0, 1)}"
    scene = prim("Moon", "float physics:gravityMagnitude = 1.62", *lines, kind="PhysicsScene")
    scene += prim("Ground", 'token axis = "Y"', kind="Plane", meta='prepend apiSchemas = ["PhysicsCollisionAPI"]')
    placed = f"double3 xformOp:translate = (0, {height + 0.5}, 0)", 'token[] xformOpOrder = ["xformOp:translate"]'
    schemas = 'prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]'
    scene += prim("Ball", "double radius = 0.5", *placed, kind="Sphere", meta=schemas)
    trigger = "/Ball.outputs:contact"
    for name in "AB"[: chance.randint(0, 2)]:
        scene += model(chance, name, "Copy.mo", tick, wire("inputs:u", trigger))
        trigger = f"/{name}.outputs:y"
    scene += event("down", trigger, f"double lunco:event:qualificationTime = {chance.choice([0, 0.05, 0.4])}")
    speed = math.sqrt(2 * 1.62 * height)
    return Truth(scene, "port: /Ball.speed, take: last, to: down", speed, "m/s", round(speed / 1.62 + 2.5, 2))


def of_a_fast_follower(chance):
    """A rate filter, a lag, a stiff coupling or a delay, which settles on each held sample of a ramp."""
    tick, until = timing(chance)
    k, tau, store = spread(chance, 0.1, 100), spread(chance, 1e-3 * tick, 2 * tick), spread(chance, 1, 100)
    file, port, value, unit, more = chance.choice(
        [
            ("Lag.mo", "rate", k, "", {}),
            ("Lag.mo", "behind", k * tau, "W", {}),
            ("Lag.mo", "drawn", k * store, "W", {"store": store}),
            ("Pipe.mo", "behind", k * tau, "W", {}),
        ]
    )
    scene = ticking(tick) + model(chance, "A", "Ramp.mo", tick, k=k)
    scene += model(chance, "B", file, tick, wire("inputs:u", "/A.outputs:y"), periods=(1, 2), tau=tau, **more)
    take = chance.choice(["last", "first", "min", "max", "mean"])
    return Truth(scene, f"port: /B.{port}, take: {take}, from: {0.7 * until!r}", value, unit, until)


KINDS = (of_a_pulse, of_a_consumer, of_a_slow_consumer, of_an_overshoot, of_a_flash, of_a_warming, of_a_landing)


def drawn(folder, chance, kind, shares):
    """Whether it should pass, and the result. `shares` draws the true margin."""
    truth, share = kind(chance), shares(chance)
    relation, sign = chance.choice([("<=", 1), (">=", -1)])
    unit, (size, zero) = chance.choice(list(UNITS[truth.unit].items()))
    limit = (truth.value / (1 - sign * share) - zero) / size
    constraint = f"s.x {relation} {limit!r}" + f" [{unit}]" * bool(unit)
    twin = judged_twin(folder, truth.scene, MODELS, constraint, truth.measure, truth.until)
    return share > 0 and limit * size + zero < truth.most, verified(twin)  # else it should fail, or could not have


def broken(chance):
    return -spread(chance, 0.001, 0.5)


def either(chance):
    return chance.choice([broken(chance), chance.uniform(0.1, 0.6)])


def test_a_fast_follower_of_a_ramp_gets_no_wrong_verdict(tmp_path):
    """The plain run has no right number for most of these, so a sound one may be inconclusive."""
    for seed in range(int(os.environ.get("TWINS", 10))):
        is_sound, row = drawn(tmp_path / str(seed), random.Random(seed), of_a_fast_follower, either)
        assert row.status in ("inconclusive", "pass" if is_sound else "fail"), (seed, row)


def test_none_passes_that_should_fail_and_nearly_all_that_are_sound_pass(tmp_path):
    sound, passed, unsound, false_passes = Counter(), Counter(), 0, []
    for seed in range(int(os.environ.get("TWINS", 70))):
        kind = KINDS[seed % len(KINDS)]
        is_sound, row = drawn(tmp_path / str(seed), random.Random(seed), kind, either)
        if not is_sound:
            unsound += 1
            false_passes += [(seed, kind.__name__, row.observed)] if row.status == "pass" else []
        else:
            sound[kind.__name__] += 1
            passed[kind.__name__] += row.status == "pass"
    print(f"{len(false_passes)} of {unsound} unsound pass; of the sound", {it: (passed[it], sound[it]) for it in sound})
    assert not false_passes
    assert passed.total() >= 0.95 * sound.total()

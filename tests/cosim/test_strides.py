"""Long steps against closed forms, and against the same scene with every tick visited."""

from pathlib import Path

import numpy as np
import pytest

from luncosim_core.commands import SetPort
from luncosim_core.launch import Launch, WireFault
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.record.reader import Record
from luncosim_runtime.run.setup import set_up
from twins import MODELS, command, event, prim, program, run, wire, write_twin

EVERY_TICK = {"/Clock.lunco:physics:everyTick": "true"}
CLOCK = prim("Clock", "double lunco:physics:tick = 1", "bool lunco:physics:everyTick = false", kind="PhysicsScene")
END = 60_000
FILES = MODELS | {
    "Wave.mo": "model Wave output Real y = sin(6.283185307179586 * time / 1e6); end Wave;",
    "Lag.mo": """model Lag parameter Real tau = 1; parameter Real push = 0; input Real u;
        output Real y(start = 0, fixed = true); output Real area(start = 0, fixed = true);
        equation der(y) = (u - y) / tau + push; der(area) = y; end Lag;""",
    "Thermostat.mo": """model Thermostat input Real u; output Real y; Boolean on(start = true, fixed = true);
        equation on = u < 4 or (pre(on) and u < 6); y = if on then 10 else 0; end Thermostat;""",
    "Hidden.mo": """model Hidden input Real u;
        output Real pulse(start = 0, fixed = true); output Real band(start = 0, fixed = true);
        output Real samples(start = 0, fixed = true); output Real flash;
        equation der(pulse) = exp(-((time - 41000) / 3) ^ 2); der(band) = max(0, 2 - abs(u - 52000));
        when sample(30000.5, 7000) then samples = pre(samples) + u; end when;
        flash = exp(-((time - 47000) / 2) ^ 2); end Hidden;""",
    "Sum.mo": """model Sum input Real u; output Real y(start = 100, fixed = true, nominal = 1e-3);
        equation der(y) = (if time < 32000 then -u else u) / 3000; end Sum;""",
    "Rod.mo": """model Rod input Real u; Real x[41](each start = 0, each fixed = true); output Real y = x[41];
        equation der(x[1]) = (u - x[1]) / 20000;
        for i in 2:41 loop der(x[i]) = (x[i - 1] - x[i]) / 40; end for; end Rod;""",
}
RAMP = program("Ramp", "Ramp.mo", "double outputs:y")


def fed(name, file, source, *lines):
    return program(name, file, wire("inputs:u", f"/{source}.outputs:y"), "double outputs:y", *lines)


def visited(outcome):
    with Record(Path(outcome.record)) as record:
        blocks = list(record.samples(range(len(record.ports))))
        ticks, rows = (np.concatenate(part) for part in zip(*blocks, strict=True))
        return {port.name: rows[:, slot] for slot, port in enumerate(record.ports)} | {"tick": ticks}


def both(folder, scene, files=None, **options):
    twin = write_twin(folder, CLOCK + scene, FILES | (files or {}))
    return run(twin, END, **options), run(twin, END, values=EVERY_TICK, **options)


def events(outcome):
    return [(it.name, it.tick) for it in outcome.events]


def scripted(folder, task, end):
    """The tick at which the task ends, and how many ticks were visited."""
    script = f'fn y() {{ get(find("/Ramp"), "y") }}\nfn task(me) {{ seq([{task}, once(|me| emit("then"))]) }}'
    outcome = run(write_twin(folder, CLOCK + RAMP + program("Policy", "p.rhai"), FILES | {"p.rhai": script}), end)
    return dict(events(outcome))["then"], len(visited(outcome)["tick"])


@pytest.mark.parametrize("tau", [0.3, 300, 30_000])
def test_a_lag_behind_a_wave_follows_its_closed_form_in_few_rows(tmp_path, tau):
    scene = (
        CLOCK
        + program("Wave", "Wave.mo", "double outputs:y")
        + fed("Lag", "Lag.mo", "Wave", f"double inputs:tau = {tau}")
    )
    ports = visited(run(write_twin(tmp_path, scene, FILES), 2_000_000))
    time, rate = ports["tick"] - 0.5, 2 * np.pi / 1e6  # a held input is half a tick late
    lead = rate * tau
    exact = (np.sin(rate * time) - lead * np.cos(rate * time) + lead * np.exp(-time / tau)) / (1 + lead**2)
    assert np.abs(ports["/Lag.y"] - exact)[1:].max() < 5e-4
    assert ports["/Lag.area"][-1] == pytest.approx(-tau * exact[-1], abs=1e-6 * 2e6)
    assert len(time) < 50_000


def test_a_model_too_large_to_fuse_takes_strides_too(tmp_path):
    twin = write_twin(tmp_path, CLOCK + program("Rod", "Rod.mo", "double inputs:u = 1", "double outputs:y"), FILES)
    ports = visited(run(twin, END))
    assert ports["/Rod.y"][-1] == pytest.approx(1 - np.exp(-END / 20_000) / (1 - 40 / 20_000) ** 40, rel=1e-6)
    assert len(ports["tick"]) < 0.3 * END


def test_a_thermostat_switches_when_it_would_have(tmp_path):
    plant = fed("Plant", "Lag.mo", "Thermostat", "double inputs:tau = 20000")
    debounced = event("late", "/Thermostat.outputs:y", "double lunco:event:qualificationTime = 700.5")
    long, short = both(tmp_path, plant + fed("Thermostat", "Thermostat.mo", "Plant") + debounced)
    assert len(short.events) > 2
    assert np.array([it.tick for it in long.events]) == pytest.approx([it.tick for it in short.events], abs=2)
    assert long.ports["/Plant.y"] == pytest.approx(short.ports["/Plant.y"], abs=5e-3)
    assert len(visited(long)["tick"]) < 0.7 * END


def test_nothing_short_hides_inside_a_stride(tmp_path):
    hidden = program("Hidden", "Hidden.mo", wire("inputs:u", "/Ramp.outputs:y"), "double outputs:flash")
    long, short = both(tmp_path, RAMP + hidden + event("flash", "/Hidden.outputs:flash"))
    assert events(long) == events(short) == [("flash", 46_999)]
    for name, exact in {"pulse": 3 * np.pi**0.5, "band": 4, "samples": 5 * 44_000}.items():
        assert long.ports[f"/Hidden.{name}"] == pytest.approx(exact, rel=1e-4)
    assert len(visited(long)["tick"]) < 0.3 * END


def test_a_tight_loop_drifts_at_its_true_rate(tmp_path):
    """Each follows the other at once, so any guess of where both are going would confirm itself."""
    first = fed("First", "Lag.mo", "Second", "double inputs:push = 1e-3", "bool lunco:feedback = true")
    long, short = both(tmp_path, first + fed("Second", "Lag.mo", "First"))
    assert long.ports["/First.y"] == pytest.approx(short.ports["/First.y"], rel=1e-4)


def test_a_loop_that_dies_away_grows_again_to_the_same_size(tmp_path):
    long, short = both(tmp_path, fed("Sum", "Sum.mo", "Sum", "bool lunco:feedback = true"))
    assert long.ports["/Sum.y"] == pytest.approx(short.ports["/Sum.y"], rel=1e-3)


@pytest.mark.parametrize(
    "task",
    [
        "wait(40000.0)",
        "wait_until(|me| y() > 39999.5)",
        "wait_until(|me| abs(2 * y() - 80001) < 1.5)",
        "wait_until(|me| y() == 40000.0)",
        "wait_until(|me| elapsed_seconds() > 30000 && elapsed_seconds() % 20000.0 < 1)",
        "sel([reactive_seq([check(|me| y() < 40000 || y() > 40002), wait(1e6)]), wait(0.0)])",
        "par_race([wait(50000.0), repeat(4, wait(9999.0))]), wait(1.0)",
        'wait(20000.0), ask("go", "Go?", ["yes"], 20000, "yes")',
    ],
)
def test_a_script_goes_on_at_its_own_tick(tmp_path, task):
    tick, rows = scripted(tmp_path, task, END)
    assert tick == 40_000
    assert rows < 0.3 * END


@pytest.mark.parametrize(
    "test",
    [
        "|me| { this.n = (this.n ?? 0) + 1; this.n > 999 }",
        "{ let n = 0; |me| { n += 1; n > 999 } }",
        "|me| sim_tick() == 17999",
        "|me| sin(y() - 17999) == 0",
        '|me| { try { return `${y()}` == "17999.0"; } catch { return false; } }',
        "|me| switch y() { 17999.0 => true, _ => false }",
        "|me| [17999.0].contains(y())",
        "|me| clamp(y(), 0.0, 17999.0) == 17999.0",
    ],
)
def test_a_condition_that_cannot_be_foreseen_is_still_tested_in_each_tick(tmp_path, test):
    tick, rows = scripted(tmp_path, f"wait(17000.0), wait_until({test})", 20_000)
    assert tick == 17_999
    assert rows < 19_000


def test_objectives_wire_faults_and_slow_models_keep_their_ticks(tmp_path):
    mission = """fn mission(me) { [objective("high", #{ done: |me| y() > 30000, dwell: 100, fail: |me| y() < -1 }),
        objective("low", #{ done: |me| y() < -1, fail: |me| get(find("/Slow"), "y") > 44000 })] }"""
    slow = fed("Slow", "Gain.mo", "Ramp", "double lunco:program:communicationPeriod = 1000")
    script = f'{mission}\nfn y() {{ get(find("/Ramp"), "y") }}'
    faults = [WireFault("cut", "/Slow.u", at=44_500, lasts=3333)]
    long, short = both(tmp_path, RAMP + slow + program("Policy", "p.rhai"), {"p.rhai": script}, faults=faults)
    assert events(long) == events(short)
    assert dict(events(long))["OBJECTIVE_FAILED"] == 49_000
    assert len(visited(long)["tick"]) < 0.3 * END


def test_the_bits_do_not_depend_on_the_pace_and_a_command_is_taken_at_once(tmp_path):
    scene = CLOCK + RAMP + fed("Lag", "Lag.mo", "Ramp", "double inputs:tau = 5000")
    twin, digests = write_twin(tmp_path, scene, FILES), set()
    for batch in (40_000, 625, 16):
        live = open_run(set_up(Launch(str(twin), END)))
        table = live.simulation.table
        for _ in range(40_000 // batch):
            live.advance(batch)
        assert live.simulation.master.strides.under_way
        assert table.cells[table.to_read("/Ramp", "y")] == pytest.approx(40_000)
        live.queue(SetPort("/Lag", "u", 0.0), "", lambda table=table: table.override(table.to_write("/Lag", "u"), 0.0))
        live.advance(20_000)
        outcome = live.close()
        assert events(outcome) == [("cmd:SetPort", 40_001)]
        assert outcome.ports["/Lag.y"] == pytest.approx(
            (35_000.5 + 5000 * np.exp(-8)) * np.exp(-19_999 / 5000), rel=1e-4
        )
        digests.add(outcome.digest)
    assert len(digests) == 1


def test_a_record_with_strides_replays_and_goes_on_to_any_end(tmp_path, capsys):
    scene = CLOCK + RAMP + fed("Lag", "Lag.mo", "Ramp", "double inputs:tau = 5000")
    outcome = run(write_twin(tmp_path, scene, FILES), END)
    assert command(capsys, "resume", outcome.record, "--at", 41_234)[1]["digest"] == outcome.digest
    for options in [("--until", 70_000), ("--at", 41_234, "--until", 41_234), ("--at", 41_234, "--until", 41_250)]:
        code, resumed = command(capsys, "resume", outcome.record, *options)
        assert (code, resumed["ports"]["/Lag.y"]) == (0, pytest.approx(options[-1] - 5000, rel=1e-4))
        assert command(capsys, "replay", resumed["record"])[0] == 0


def test_each_run_of_a_process_strides_with_its_own_parameters(tmp_path):
    twin = write_twin(
        tmp_path, CLOCK + program("Lag", "Lag.mo", "double inputs:u = 0", "double inputs:tau = 1e30"), FILES
    )
    for push in (1, 2, 3):
        assert run(twin, END, values={"/Lag.inputs:push": str(push)}).ports["/Lag.y"] == pytest.approx(push * END)


def test_a_station_on_the_earth_sets_at_the_same_tick_in_long_strides(tmp_path):
    anchor = "double lunco:anchor:lat = {}\ndouble lunco:anchor:lon = {}".format
    radio = 'bool lunco:linkNode = true\nstring lunco:link:class = "earth"'
    madrid = prim("Madrid", radio, anchor(40.4, -4.2), "int lunco:anchor:body = 399", kind="Xform")
    date = 'string lunco:time:epoch = "2027-12-05T20:00:00Z"'
    write_twin(
        tmp_path,
        CLOCK + prim("Site", anchor(0, 0), date, prim("Mast", "bool lunco:linkNode = true", kind="Xform"), madrid),
    )
    long, short = (run(tmp_path, 28_000, values=values) for values in ({}, EVERY_TICK))
    assert [(it.name, it.tick) for it in long.events] == [(it.name, it.tick) for it in short.events]
    assert long.events[-1].name == "link.los"
    with Record(Path(long.record)) as record:
        assert max(np.diff(ticks).max(initial=0) for ticks, _ in record.samples([0])) > 120

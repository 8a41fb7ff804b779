import math
from pathlib import Path

import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.check import check
from luncosim_runtime.record.reader import Record
from luncosim_runtime.scene import origin
from twins import HEADER, MODELS, command, event, over, prim, problems, program, run, wire, write_twin

OVER_BASE = "#usda 1.0\n(\nsubLayers = [@base.usda@]\n)\n"


def tagged(port, **data):
    entries = "\n".join(f'string {key} = "{value}"' for key, value in data.items())
    return f"double {port} (\ncustomData = {{\n{entries}\n}}\n)"


def relayed(value, source, target, *lines):
    """A value that reaches /C.u through two ports that state no unit."""
    return (
        prim("A", tagged(f"outputs:v = {value}", **source))
        + prim("B", wire("inputs:u", "/A.outputs:v"), wire("outputs:v", "/B.inputs:u"))
        + prim("C", tagged("inputs:u", **target), wire("inputs:u", "/B.outputs:v"), *lines)
    )


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [(36, "km/h", "m/s", 10), (20, "degC", "K", 293.15), (300, "K", "degC", 26.85), (30, "rpm", "rad/s", math.pi)],
)
def test_units_convert_through_forwarding(tmp_path, value, source, target, expected):
    ports = run(write_twin(tmp_path, relayed(value, {"unit": source}, {"unit": target})), 0).ports
    assert (ports["/B.v"], ports["/C.u"]) == (value, pytest.approx(expected))


@pytest.mark.parametrize(
    ("key", "source", "target"),
    [("unit", "rpm", "Hz"), ("unit", "Hz", "rad/s"), ("unit", "N", "W"), ("frame", "body", "world")],
)
def test_mismatches_are_found_through_forwarding(tmp_path, capsys, key, source, target):
    found = problems(capsys, write_twin(tmp_path, relayed(1, {key: source}, {key: target})))
    assert [code for code, *_ in found] == [f"{key}-mismatch"]


def test_every_problem_is_reported_in_one_pass(tmp_path, capsys):
    lines = {
        "missing-prim": wire("inputs:u", "/Gone.outputs:y"),
        "missing-port": wire("inputs:u", "/G0.outputs:z"),
        "unknown-input": "float inputs:kk = 1",
        "bad-period": "double lunco:program:communicationPeriod = 0.025",
        "bad-wire": wire("inputs:k", "/G0.outputs:y"),
    }
    scene = "".join(program(f"G{n}", "Gain.mo", "double inputs:u = 1", line) for n, line in enumerate(lines.values()))
    scene += program("U", "./Gain.mo") + program("M", "none.mo") + program("P", "p.lua") + program("S", "s.rhai")
    scene += prim("L", wire("inputs:a", "/L.inputs:a"))
    expected = {(code, "scene.usda", line) for code, line in lines.items()} | {
        ("unconnected-input", "scene.usda", "uniform asset info:sourceAsset = @./Gain.mo@"),
        ("missing-asset", "scene.usda", "uniform asset info:sourceAsset = @none.mo@"),
        ("unsupported", "scene.usda", "uniform asset info:sourceAsset = @p.lua@"),
        ("wire-loop", "scene.usda", wire("inputs:a", "/L.inputs:a")),
        ("bad-hook", "s.rhai", "fn on_tick() {}"),
    }
    twin = write_twin(tmp_path, scene, MODELS | {"p.lua": "", "s.rhai": "\nfn on_tick() {}"})
    assert sorted(problems(capsys, twin)) == sorted(expected)


@pytest.mark.parametrize(
    ("period", "ok"), [(0.05, True), (0.0166667, True), (600, True), (0, False), (-1, False), (0.0167, False)]
)
def test_periods(tmp_path, capsys, period, ok):
    twin = write_twin(tmp_path, program("R", "Ramp.mo", f"double lunco:program:communicationPeriod = {period}"), MODELS)
    assert [code for code, *_ in problems(capsys, twin)] == ([] if ok else ["bad-period"])


@pytest.mark.parametrize(
    ("overlay", "code", "line"),
    [
        (over("G", wire("inputs:u", "/R.outputs:z")), "missing-port", wire("inputs:u", "/R.outputs:z")),
        (over("G", wire("inputs:u", "/P.outputs:idle")), "missing-port", wire("inputs:u", "/P.outputs:idle")),
        (over("G", "double inputs:u.connect = None"), "unconnected-input", "double inputs:u.connect = None"),
        (over("R", meta="active = false"), "missing-prim", 'over "R" ('),
        (over("G", "asset info:sourceAsset = @Ramp.mo@"), "unknown-input", "asset info:sourceAsset = @Ramp.mo@"),
    ],
)
def test_a_diagnostic_points_at_the_strongest_cause(tmp_path, capsys, overlay, code, line):
    base = program("R", "Ramp.mo") + program("G", "Gain.mo", wire("inputs:u", "/R.outputs:y"))
    files = MODELS | {"base.usda": HEADER + base + prim("P", "double outputs:idle")}
    twin = write_twin(tmp_path, '# over "G" {\n' + overlay, files, OVER_BASE)
    assert problems(capsys, twin / "base.usda") == []
    assert problems(capsys, twin) == [(code, "scene.usda", line)]


def test_an_input_that_its_model_lacks_is_refused_even_if_a_wire_reads_it(tmp_path, capsys):
    scene = program("R", "Ramp.mo", "double inputs:x = 1") + prim("P", wire("inputs:u", "/R.inputs:x"))
    assert problems(capsys, write_twin(tmp_path, scene, MODELS)) == [
        ("unknown-input", "scene.usda", "double inputs:x = 1")
    ]


@pytest.mark.parametrize(
    ("call", "codes"), [('get(me, "v")', ["missing-port"]), ('set(me, "v", 1)', []), ('me.set("v", 1)', [])]
)
def test_an_output_needs_something_that_writes_it(tmp_path, capsys, call, codes):
    scene = prim("A", "double outputs:v", program("S", "s.rhai")) + event("up", "/A.outputs:v")
    twin = write_twin(tmp_path, scene, {"s.rhai": f"fn on_tick(me) {{ {call}; }}"})
    assert [code for code, *_ in problems(capsys, twin)] == codes


def test_allow_makes_warnings_and_is_recorded(tmp_path, capsys):
    twin = write_twin(tmp_path, program("G", "Gain.mo", "double inputs:kk = 1"), MODELS)
    assert [code for code, *_ in problems(capsys, twin, "--allow", "unknown-input")] == ["unconnected-input"]
    assert command(capsys, "check", twin, "--allow", "unit-mismatch")[0] == 2
    outcome = run(twin, 0, allow=["unknown-input", "unconnected-input"])
    with Record(Path(outcome.record)) as record:
        assert record.meta["launch"]["allow"] == ["unknown-input", "unconnected-input"]
        assert [item["severity"] for item in record.meta["diagnostics"]] == ["warning", "warning"]


def test_a_misspelt_setting_is_refused(tmp_path, capsys):
    scene = prim("A", "double outputs:v = 0") + event("up", "/A.outputs:v", "bool lunco:event:latch = true")
    found = problems(capsys, write_twin(tmp_path, scene))
    assert found == [("unknown-attribute", "scene.usda", "bool lunco:event:latch = true")]


def test_many_errors_read_their_layer_once(tmp_path, monkeypatch):
    reads, read = [], origin.read_source
    monkeypatch.setattr(origin, "read_source", lambda path: reads.append(path) or read(path))
    twin = write_twin(tmp_path, "".join(prim(f"P{n}", wire("inputs:u", f"/Q{n}.outputs:v")) for n in range(300)))
    found = check([str(twin)], Launch(str(twin))).diagnostics
    assert (len({item.line for item in found}), len(reads)) == (300, 1)

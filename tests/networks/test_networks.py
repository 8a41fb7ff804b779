import math

import pytest

from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import run_scene
from luncosim_runtime.preflight.networks import escape
from networks.rigs import member, network, on
from twins import command, problems, run, samples, write_twin

FILES = {
    "Pin.mo": 'connector Pin\n  Real v(unit = "V");\n  flow Real i(unit = "A");\nend Pin;\n',
    "Source.mo": """
        model Source
          input Real volts(unit = "V") = 1;
          Pin p;
        equation
          p.v = volts;
        end Source;
    """,
    "Filter.mo": """
        model Filter
          parameter Real R = 2, C = 0.5;
          parameter Boolean leaky = false;
          Pin p;
          output Real v(unit = "V", start = 0, fixed = true);
          output Boolean high;
        equation
          p.i = (p.v - v) / R;
          C * der(v) = p.i - (if leaky then v / R else 0);
          high = v > 5;
          assert(v < 50, "too high");
        end Filter;
    """,
    "Meter.mo": """
        model Meter
          input Real u(unit = "mV");
          input Real flag = 0;
          output Real y = u + flag;
        end Meter;
    """,
}
SOURCE = member("Source", "Source.mo", "float inputs:volts.connect = </Net.inputs:supply>", "token connectors:p")
FILTER = member("Filter", "Filter.mo", "float outputs:v", on("p", "Source"))
ROOT = (
    'uniform token collection:components:expansionRule = "explicitOnly"',
    "float inputs:supply = 10",
    "float outputs:level.connect = </Net/Filter.outputs:v>",
)
CHARGED = 10 * (1 - 1 / math.e)


def rig(folder, *others, source=SOURCE, filter_=FILTER, root=(), outside="", files=None):
    members = (source, filter_, *others)
    paths = ", ".join(f"</Net/{text.split(chr(34))[1]}>" for text in members)
    root = (*ROOT, f"rel collection:components:includes = [{paths}]", *root)
    return network(folder, *members, root=root, outside=outside, files=FILES | (files or {}))


def only_problem(capsys, folder, *options):
    """Its code, its message and the text of the line that it points at."""
    code, report = command(capsys, "check", folder / "scene.usda", *options)
    (problem,) = report["diagnostics"]
    assert code == (2 if problem["severity"] == "error" else 0)
    assert problem["file"].endswith("scene.usda")
    return problem["code"], problem["message"], (folder / "scene.usda").read_text().split("\n")[problem["line"] - 1]


def test_members_are_solved_together_and_keep_their_ports(tmp_path):
    reader = 'def Scope "Reader"\n{\n    float outputs:v.connect = </Net.outputs:__member_Filter_v>\n}\n'
    ports = run(rig(tmp_path, outside=reader), 1).ports
    assert ports["/Net/Filter.v"] == pytest.approx(CHARGED)
    assert ports["/Net.level"] == ports["/Reader.v"] == ports["/Net/Filter.v"]
    assert ports["/Net/Source.p.i"] == pytest.approx(-5 / math.e)


def test_a_wire_between_members_has_no_delay_and_converts_its_unit(tmp_path):
    wires = (
        "float inputs:u.connect = </Net/Filter.outputs:v>",
        "float inputs:flag.connect = </Net/Filter.outputs:high>",
        "double lunco:factor:flag = 0.5",
    )
    ports = samples(run(rig(tmp_path, member("Meter", "Meter.mo", *wires)), 1))
    assert ports["/Net/Meter.y"] == pytest.approx(1000 * ports["/Net/Filter.v"] + 0.5 * (ports["/Net/Filter.v"] > 5))


def test_changing_a_parameter_compiles_nothing(tmp_path):
    run(rig(tmp_path), 0)
    steps = []
    outcome = run_scene(Launch(str(tmp_path), 2, {"/Net/Filter.inputs:R": "4"}), progress=steps.append)
    assert outcome.ports["/Net/Filter.v"] == pytest.approx(CHARGED)
    assert steps and not any("compiling" in step for step in steps)


def test_a_boolean_parameter_takes_effect(tmp_path):
    ports = run(rig(tmp_path), 0.5, values={"/Net/Filter.inputs:leaky": "true"}).ports
    assert ports["/Net/Filter.v"] == pytest.approx(CHARGED / 2)


def test_a_script_sets_a_members_input(tmp_path):
    source = member("Source", "Source.mo", "float inputs:volts = 0", "token connectors:p")
    script = 'fn task(me) { seq([wait(1), once(|me| set(find("/Net/Source"), "volts", 10))]) }'
    folder = rig(
        tmp_path, source=source, outside=member("Policy", "x.mo").replace("x.mo", "p.rhai"), files={"p.rhai": script}
    )
    assert run(folder, 2).ports["/Net/Filter.v"] == pytest.approx(CHARGED)


def test_the_roots_period_serves_every_member(tmp_path):
    level = samples(run(rig(tmp_path, root=["double lunco:program:communicationPeriod = 0.5"]), 1))["/Net.level"]
    assert level[[29, 59, 60]] == pytest.approx([0, 10 * (1 - math.exp(-0.5)), CHARGED])


def test_a_member_with_nothing_connected_is_refused(tmp_path, capsys):
    spare = member("Spare", "Filter.mo", "token connectors:p")
    assert only_problem(capsys, rig(tmp_path, spare))[::2] == ("unconnected-pin", spare.split("\n")[0])


def test_luncosims_unconnected_part_is_left_out_with_its_root_output(tmp_path, capsys):
    spare = member("Spare", "Filter.mo", "float outputs:v", "token connectors:p")
    root = ["float outputs:spare.connect = </Net/Spare.outputs:v>"]
    folder = rig(tmp_path, spare, root=root, files={"models/LunCo/package.mo": "package LunCo\nend LunCo;"})
    assert only_problem(capsys, folder, "--library", folder)[::2] == ("not-simulated", spare.split("\n")[0])
    assert not [name for name in run(folder, 0, libraries=(str(folder),)).ports if "spare" in name.lower()]


@pytest.mark.parametrize(
    ("source", "line", "code", "words"),
    [
        ("Filter.mo", on("p", "Sorce"), "missing-prim", "did you mean /Net/Source"),
        ("Filter.mo", on("p", "Source", "q"), "missing-port", "no connector q"),
        ("Filter.mo", "token connectors:p.connect = </Net/Filter.outputs:v>", "missing-port", "not a connector"),
        ("Filter.mo", "token connectors:p.connect = </Net.connectors:p>", "bad-network", "not a member"),
        ("Filter.mo", "float inputs:Rr = 3", "unknown-input", "did you mean R"),
        ("Filter.mo", "double lunco:program:communicationPeriod = 1", "bad-period", "different periods"),
        ("Filter.mo", "float inputs:R.connect = </Net.inputs:supply>", "bad-wire", "parameter"),
        ("Meter.mo", "float inputs:u.connect = </Net/Filter.outputs:w>", "missing-port", "outputs:w"),
        ("Meter.mo", "float inputs:u.connect = </Net/Filter.outputs:p:i>", "unit-mismatch", "A"),
        (
            "Meter.mo",
            "float inputs:u.connect = [</Net/Filter.outputs:v>, </Net.inputs:supply>]",
            "bad-network",
            "several",
        ),
        ("Meter.mo", "float inputs:u", "unconnected-input", "/Net/Extra.u"),
    ],
)
def test_a_mistake_points_at_the_line_that_makes_it(tmp_path, capsys, source, line, code, words):
    pin = [on("p", "Source")] if source == "Filter.mo" and "connectors" not in line else []
    found = only_problem(capsys, rig(tmp_path, member("Extra", source, line, *pin)))
    assert (found[0], found[2].strip()) == (code, line)
    assert words in found[1]


def test_unlike_connectors_are_refused(tmp_path, capsys):
    wrong = on("port", "Source", "p")
    code, message, line = only_problem(capsys, rig(tmp_path, member("Box", "Thermal/ThermalMass", wrong)))
    assert (code, line.strip()) == ("modelica", wrong)
    assert "T, Q against v, i" in message


def test_a_compilers_error_points_back_at_the_network(tmp_path, capsys):
    rival = member("Rival", "Source.mo", on("p", "Source"))
    _, report = command(capsys, "check", rig(tmp_path, rival))
    assert report["status"] == "refused"
    for problem in report["diagnostics"]:
        assert "in the network /Net" in problem["message"]
        assert problem["line"] and (tmp_path / problem["file"]).is_file()


def test_connected_connectors_outside_any_network_are_refused(tmp_path, capsys):
    write_twin(tmp_path, 'def Scope "Net"\n{\n' + member("Source", "Source.mo") + FILTER + "}\n", FILES)
    assert only_problem(capsys, tmp_path)[0] == "bad-network"


def test_a_fault_names_the_members_own_file(tmp_path):
    outcome = run(rig(tmp_path), 5, values={"/Net.inputs:supply": "100"})
    assert outcome.status == "fault"
    assert outcome.diagnostics[-1].file.endswith("Filter.mo")
    assert "/Net" in outcome.diagnostics[-1].message


def test_the_generated_source_can_be_viewed_and_compiles_alone(tmp_path, capsys):
    code, report = command(capsys, "networks", rig(tmp_path))
    assert code == 0
    assert "connect(Filter_.p, Source_.p);" in report["networks"]["/Net"]
    (tmp_path / "Net_System.mo").write_text(report["networks"]["/Net"])
    assert command(capsys, "check", tmp_path / "Net_System.mo")[0] == 0


def test_names_are_spelt_as_luncosim_spells_them():
    assert [escape(path) for path in ("/R/Motor_A", "flow")] == ["R_x2f_Motor__A", "flow_"]


def test_array_elements_are_set_and_wired_by_their_usd_spelling(tmp_path):
    model = """
        model Mix
          parameter Real gains[2, 2] = [1, 0; 0, 1];
          input Real u[2];
          output Real y[2] = gains * u;
        end Mix;
    """
    first = member("A", "Mix.mo", "float2[] inputs:gains = [(1, 0.1), (3, 4)]", "float[] inputs:u = [10, 100]")
    second = member("B", "Mix.mo", "float inputs:u_1.connect = </A.outputs:y_2>", "float inputs:u_2 = 7")
    ports = run(write_twin(tmp_path, first + second, {"Mix.mo": model}), 0, values={"/A.inputs:gains_2_1": "5"}).ports
    assert [ports[name] for name in ("/A.y[1]", "/A.y[2]", "/B.y[1]", "/B.y[2]")] == [20, 450, 450, 7]


@pytest.mark.parametrize(
    ("across", "through", "refused"), [("V", "A", 0), ("kV", "A", 1), ("V", "mA", 1), ("K", "W", 1), ("", "", 0)]
)
def test_joined_pins_have_the_same_units(tmp_path, capsys, across, through, refused):
    part = """model {0} connector P Real v(unit = "{1}"); flow Real i(unit = "{2}"); end P;
      P p; equation p.{3} = 1; end {0};"""
    files = {"A.mo": part.format("A", "V", "A", "v"), "B.mo": part.format("B", across, through, "i")}
    twin = network(tmp_path, member("A", "A.mo"), member("B", "B.mo", on("p", "A")), files=files)
    found = {(code, line) for code, _, line in problems(capsys, twin)}
    assert found == ({("unit-mismatch", on("p", "A"))} if refused else set())

from pathlib import Path

import pytest

from control.test_wiring import CHAIN, start  # noqa: F401
from luncosim_core.diagnostics import FaultError, Location
from luncosim_core.launch import Launch
from luncosim_runtime.run.description import describe
from luncosim_runtime.run.setup import set_up
from networks.rigs import member
from networks.test_networks import rig
from twins import MODELS, prim, program, wire, write_twin

SEAMS = Path(__file__).parents[1] / "cli" / "cases" / "seams"


def broken(target):
    return {wire.sink: wire.problem for wire in describe(set_up(Launch(str(target)))).wires if wire.problem}


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        ("missing-prim", "which is not on the stage"),
        ("missing-port", "lacks"),
        ("unit-mismatch", "does not convert"),
        ("frame-mismatch", "frame"),
        ("out-of-plane", "out of the plane"),
    ],
)
def test_a_refused_scene_s_broken_wire_has_its_reason(scene, reason):
    [problem] = broken(SEAMS / f"{scene}.usda").values()
    assert reason in problem


def test_a_wire_is_broken_by_what_is_wrong_at_either_end(tmp_path):
    scene = (
        CHAIN
        + program("Deaf", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), wire("inputs:uu", "/Ramp.outputs:y"))
        + program("Mute", "Gain.mo", "double inputs:u = 1", "double outputs:z")
        + program("Lost", "Nowhere.mo")
        + program("A", "Gain.mo", wire("inputs:u", "/Mute.outputs:z"))
        + program("B", "Gain.mo", wire("inputs:u", "/Lost.outputs:y"))
        + prim("C", wire("inputs:x", "/D.inputs:x"))
        + prim("D", wire("inputs:x", "/C.inputs:x"))
    )
    problems = broken(write_twin(tmp_path, scene, MODELS))
    assert sorted(problems) == ["/A.u", "/B.u", "/C.x", "/D.x", "/Deaf.uu"]
    assert "neither an input nor a parameter" in problems["/Deaf.uu"]
    assert "nothing computes it" in problems["/A.u"]
    assert "/Lost could not be loaded" in problems["/B.u"]
    assert "only feed one another" in problems["/C.x"]


def test_a_network_is_described_with_its_links_even_if_one_is_broken(tmp_path):
    rig(tmp_path, member("Spare", "Filter.mo", "token connectors:q.connect = </Net/Source.connectors:p>"))
    [network] = describe(set_up(Launch(str(tmp_path / "scene.usda")))).networks
    assert (network.path, sorted(network.members)) == ("/Net", ["/Net/Filter", "/Net/Source", "/Net/Spare"])
    links = {link.first: (link.second, link.problem.partition(";")[0]) for link in network.links}
    assert links == {
        "/Net/Filter.p": ("/Net/Source.p", ""),
        "/Net/Spare.q": ("/Net/Source.p", "/Net/Spare has no connector q in Filter"),
    }


def test_overrides_and_the_faulted_participant_are_listed(start):  # noqa: F811
    ask = start(CHAIN)
    ask("SetPort", api_id="/Last", name="u", value=2)
    ask.run.advance(1)
    assert (ask("GetUpsets").overridden, ask("GetUpsets").faulted) == (["/Last.u"], "")
    ask.run.fail(FaultError("model-fault", "/Slow", "it gave up", Location("Gain.mo")))
    assert ask("GetUpsets").faulted == "/Slow"

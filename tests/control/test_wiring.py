from contextlib import ExitStack
from functools import partial

import pytest

from luncosim_core.commands import CommandError
from luncosim_core.launch import Launch
from luncosim_runtime.control.handlers import from_outside, from_script
from luncosim_runtime.control.modes.live_run import LiveRun
from luncosim_runtime.control.session import Session
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import set_up
from twins import MODELS, prim, program, ticking, wire, write_twin

CHAIN = (
    ticking(1)
    + program("Ramp", "Ramp.mo")
    + program("Slow", "Gain.mo", wire("inputs:u", "/Ramp.outputs:y"), "double lunco:program:communicationPeriod = 3")
    + program("Last", "Gain.mo", wire("inputs:u", "/Slow.outputs:y"))
)


class Operator:
    def __init__(self, target, **options):
        self.session = Session("test", "test")
        setup = set_up(Launch(str(target), **options))
        self.run = Run(setup, partial(from_script, self.session), lambda line: None)
        self.session.show(LiveRun(self.run))
        self.run.start()

    def __call__(self, command, /, **parameters):
        return from_outside(self.session, command, parameters, "operator")


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def started(scene, files=None, **options):
            ask = Operator(write_twin(tmp_path, scene, MODELS | (files or {})), **options)
            stack.callback(ask.run.close)
            return ask

        yield started


def test_ports_and_wires_follow_their_source_s_samples(start):
    ask = start(CHAIN)
    ask.run.advance(8)
    ids = {entity.path: entity.api_id for entity in ask("ListEntities").entities}
    read = ask("ReadPorts", api_id=ids["/Last"])
    assert read.path == "/Last"
    assert {port.name: (port.direction, port.value, port.period_secs, port.age_secs) for port in read.ports} == {
        "u": ("In", 3, 3, 2),
        "y": ("Out", 3, 1, 0),
    }
    assert [port.direction for port in ask("ListPorts", api_id="/Last").ports] == ["out", "in"]
    assert [entity.path for entity in ask("ListPorts").entities] == ["/Ramp", "/Slow", "/Last"]
    [held] = ask("BindingStatus", api_id="/Last").wires
    assert (held.source.api_id, held.state, held.reason) == (
        ids["/Slow"],
        "waiting",
        "its source's next sample is at 9 s",
    )
    status = ask("CosimStatus")
    assert (status.synchronization.worst_path, status.synchronization.worst_lag_secs) == ("/Slow", 2)
    assert [(each.modelica_current_time, each.outputs["y"]) for each in status.entities] == [(8, 8), (6, 3), (8, 3)]
    ask.run.advance(1)
    assert [each.state for each in ask("BindingStatus").wires] == ["bound", "bound"]


def test_a_trace_s_delay_is_the_one_that_the_run_shows(start):
    ask = start(CHAIN)
    ask.run.advance(6)
    for _ in range(4):
        ask.run.advance(1)
        causes = ask("CausalTrace", api_id="/Last", name="y").causes
        assert [cause.port.port for cause in causes] == ["/Last.y", "/Last.u", "/Slow.y", "/Slow.u", "/Ramp.y"]
        # The ramp is the time, and the models only copy it.
        assert causes[0].port.value == pytest.approx(ask.run.clock.time - causes[-1].delay_secs)
    short = ask("CausalTrace", api_id="/Last", name="y", limit=2)
    assert (len(short.causes), short.truncated) == (2, True)
    assert not ask("CausalTrace", api_id="/Last", name="y", limit=5).truncated
    with pytest.raises(CommandError, match="did you mean y"):
        ask("CausalTrace", api_id="/Last", name="yy")


def test_an_override_shows_and_cuts_the_trace(start):
    ask = start(CHAIN)
    ask("SetPort", api_id="/Last", name="u", value=7)
    ask.run.advance(1)
    status = ask("BindingStatus")
    assert [(each.port, each.value) for each in status.overrides] == [("/Last.u", 7)]
    assert [each.overridden for each in status.wires] == [False, True]
    last = ask("CausalTrace", api_id="/Last", name="y").causes[-1].port
    assert (last.port, last.overridden, last.age_secs) == ("/Last.u", True, None)


def test_a_loop_is_listed_though_intended_and_is_traced_once(start):
    ask = start(ticking(1) + program("A", "Gain.mo", wire("inputs:u", "/A.outputs:y"), "bool lunco:feedback = true"))
    [loop] = ask("GetBrokenConnections").algebraic_loops
    assert (loop.members, loop.delay_secs, loop.intended, loop.force_producing) == (["/A"], 1, True, False)
    causes = ask("CausalTrace", api_id="/A", name="y").causes
    assert [(each.port.name, each.feeds, each.repeated) for each in causes] == [
        ("y", None, False),
        ("u", 0, False),
        ("y", 1, True),
    ]


def test_a_wire_into_an_allowed_unknown_input_is_unresolved(start):
    stray = program("Stray", "Gain.mo", "double inputs:u = 0", wire("inputs:uu", "/Ramp.outputs:y"))
    [broken] = start(CHAIN + stray, allow=["unknown-input"])("GetBrokenConnections").broken
    assert (broken.port, broken.source.path) == ("/Stray.uu", "/Ramp")
    assert "neither an input nor a parameter" in broken.reason


def test_a_fault_makes_the_wires_terminal(start):
    ask = start(CHAIN + program("Bad", "Inverse.mo", wire("inputs:u", "/Ramp.outputs:y"), "double lunco:offset:u = -2"))
    assert ask("GetReadiness").ready
    ask.run.advance(5)
    readiness = ask("GetReadiness")
    assert (readiness.ready, readiness.fault.subject) == (False, "/Bad")
    assert ask("GetBrokenConnections").runtime_fault == readiness.fault
    assert {(each.state, each.reason) for each in ask("BindingStatus").wires} == {("terminal", ask.run.fault.message)}


def test_readiness_answers_while_loading():
    readiness = from_outside(Session("test", "test"), "GetReadiness", {}, "operator")
    assert (readiness.ready, readiness.pending) == (False, ["starting"])


def test_a_script_can_query_the_wiring(start):
    script = 'fn on_tick(me) { set(find("/Seen"), "age", query("ReadPorts", #{api_id: "/Slow"}).ports[0].age_secs); }'
    ask = start(CHAIN + prim("Seen", "double inputs:age = 0", program("Plan", "plan.rhai")), {"plan.rhai": script})
    ask.run.advance(5)
    assert (ask.run.fault, ask("GetPort", api_id="/Seen", name="age")) == (None, 2)


def test_the_shipped_mission_s_loops_are_intended_and_reach_its_physics(request):
    ask = Operator("lander-rover")
    request.addfinalizer(ask.run.close)
    assert ask.run.diagnostics == []
    report = ask("GetBrokenConnections")
    assert (report.broken, {(loop.intended, loop.force_producing) for loop in report.algebraic_loops}) == (
        [],
        {(True, True)},
    )
    status = ask("CosimStatus")
    assert "/Mission/Lander/Guidance" in {each.usd_path for each in status.synchronization.causal_participants}
    [lander] = (each for each in status.entities if each.path == "/Mission/Lander")
    assert (lander.y, lander.model) == (ask("GetPort", api_id=lander.api_id, name="position_y"), None)
    causes = ask("CausalTrace", api_id=lander.api_id, name="velocity_y").causes
    [thrust, *_] = (each.port for each in causes if each.port.port == "/Mission/Lander/Engine.force_command")
    assert (thrust.unit, thrust.owner) == ("N", "physics")

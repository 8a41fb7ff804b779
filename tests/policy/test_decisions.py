import pytest

from luncosim_core.commands import CommandError
from policy.live import SCENE, Live
from twins import run, write_twin

ASK = 'ask("route", "Which way round?", ["left", "right"], 2, "left")'
SCRIPT = f'fn task(me) {{ seq([wait(1), {ASK}, once(|me| emit("went_" + answer("route")))]) }}'


def test_a_headless_run_takes_the_default_when_the_time_is_up(tmp_path):
    outcome = run(write_twin(tmp_path, SCENE, {"policy.rhai": SCRIPT}), 5)
    story = [(event.name, event.time, event.value) for event in outcome.events[:3]]
    assert story == [("asked:route", 1, "Which way round?"), ("answered:route", 3, "left"), ("went_left", 3, True)]
    assert not outcome.what_if


def test_an_answer_ends_the_wait_and_is_a_recorded_command(tmp_path):
    with Live(tmp_path, SCRIPT) as live:
        with pytest.raises(CommandError, match="no question route is waiting"):
            live.send("AnswerDecision", name="route", choice="right")
        live.run.advance(70)
        (decision,) = live.send("ListDecisions")
        assert (decision.choices, decision.default, decision.deadline) == (("left", "right"), "left", 3)
        assert live.send("ScriptInspect").active_node == 'ask("route")'
        with pytest.raises(CommandError, match="one of left, right"):
            live.send("AnswerDecision", name="route", choice="over")
        live.send("AnswerDecision", name="route", choice="right")
        live.run.advance(1)
        assert ("went_right", 71) in live.events()
        assert live.send("ListDecisions") == []
        assert live.recorded_commands() == [("AnswerDecision", {"name": "route", "choice": "right", "target": ""})]


def test_a_question_is_withdrawn_when_another_branch_wins(tmp_path):
    with Live(tmp_path, f"fn task(me) {{ seq([par_race([{ASK}, wait(0.5)]), wait(9)]) }}") as live:
        assert len(live.send("ListDecisions")) == 1
        live.run.advance(30)
        assert live.send("ListDecisions") == []


def test_a_default_that_is_not_a_choice_is_a_fault(tmp_path):
    outcome = run(write_twin(tmp_path, SCENE, {"policy.rhai": SCRIPT.replace('2, "left"', '2, "up"')}), 5)
    assert "not one of the choices" in outcome.diagnostics[-1].message

"""Script code that would never run is refused at its line, and its sound neighbour is not."""

import pytest

from luncosim_runtime import rhai
from luncosim_runtime.preflight.dead import absent_zones, dead_code
from twins import command, program, write_twin

ON_B = 'fn on_event(me, e) { if e.name == "b" { f() } }'


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("fn on_tick(me, ctx) {}\nfn on_tick(me) {}", "bad-hook"),
        ("fn on_tick(me) {}\nfn on_tick() {}", "bad-hook"),
        ("fn on_tick(me, ctx) { on_tick(me) }\nfn on_tick(me) {}", None),
        ("fn on_start(me) {}\nfn update(me) {}", "bad-hook"),
        ("fn on_start(me) { me.update() }\nfn update() {}", None),
        ("fn task(me) { forever(once(update)) }\nfn update(me) {}", None),
        ("\nlet on_tick = |me| f();", "bad-hook"),
        (f'fn on_start(me) {{ subscribe("a"); }}\n{ON_B}', "unheard-event"),
        (f'subscribe_prefix("a");\n{ON_B}', "unheard-event"),
        ('subscribe("exit:z");\nfn on_event(me, e) { entered_zone(e, "z") }', "unheard-event"),
        ('subscribe("exit:z");\nfn on_event(me, e) { zone_of(e) == "z" }', None),
        (f'subscribe("a"); subscribe_prefix("b");\n{ON_B}', None),
        (f'subscribe("a"); subscribe(f());\n{ON_B}', None),
        (f'fn f() {{ subscribe("a") }}\n{ON_B}', None),
        ('\nsubscribe("a");', "unheard-event"),
        ('\nfn on_event(me, e) { e.severity == "error" }', "unheard-event"),
        ('\nfn on_event(me, e) { e.severity == "Error" }', None),
        ("\nfn task(me) { wait(-3.0) }", "bad-task"),
        ("\nfn task(me) { act_for(|me| f(), -1) }", "bad-task"),
        ("\nfn task(me) { #{secs: -1} }", "bad-task"),
        ("\nfn task(me) { repeat(0, wait(1)) }", "bad-task"),
        ("\nfn task(me) { repeat(1, wait(0)) }", None),
    ],
)
def test_dead_code_is_refused(source, code):
    found = dead_code([rhai.parse(source, "p.rhai")], ())
    assert [(it.code, it.line) for it in found] == ([(code, 2)] if code else [])


def test_a_modules_hook_must_be_called_unless_the_scene_runs_it_too():
    module = rhai.parse("fn on_tick(me) {}", "m.rhai")
    idle, calling = (rhai.parse(text, "p.rhai") for text in ("", "fn on_tick(me) { m::on_tick(me) }"))
    assert [it.file for it in dead_code([idle, module], ())] == ["m.rhai"]
    assert not [*dead_code([calling, module], ()), *dead_code([idle, module], [module])]


@pytest.mark.parametrize("test", ['entered_zone(e, "z")', 'e.exited_zone("z")', 'zone_of(e) == "z"'])
def test_a_zone_must_be_in_the_scene(test):
    script = rhai.parse(f"fn on_event(me, e) {{ {test} }}", "p.rhai")
    assert [it.code for it in absent_zones([script], ["enter:y", "exit:y"])] == ["unknown-zone"]
    assert not list(absent_zones([script], ["enter:z", "exit:z"]))


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('fn on_event(me, e) { if entered_zone(e, "crater") { print(1) } }', "unknown-zone"),
        ('subscribe_prefix("leg_"); fn on_event(me, e) { print(1) }', "unraisable-event"),
        ("fn task(me) { wait(-3.0) }", "bad-task"),
    ],
)
def test_check_names_the_line(capsys, tmp_path, monkeypatch, line, code):
    monkeypatch.chdir(write_twin(tmp_path, program("Policy", "p.rhai"), {"p.rhai": line}))
    assert [it["code"] for it in command(capsys, "check")[1]["diagnostics"]] == [code]


@pytest.mark.parametrize(("seconds", "code"), [("dt() - 3.0", 1), ("0.3 - 3.0 * 0.1", 0)])
def test_a_computed_wait_below_zero_is_a_fault(capsys, tmp_path, monkeypatch, seconds, code):
    script = f"fn task(me) {{ wait({seconds}) }}"
    monkeypatch.chdir(write_twin(tmp_path, program("Policy", "p.rhai"), {"p.rhai": script}))
    assert command(capsys, "run", "--until", 0.1)[0] == code

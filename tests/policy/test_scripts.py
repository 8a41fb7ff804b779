import pytest

from twins import command, event, line_of, prim, problems, program, run, ticking, write_twin

HELPERS = """
fn say(text) { once(|me| emit(text)) }
fn no() { check(|me| false) }
fn from(tick) { check(|me| sim_tick() >= tick) }
"""


def scripted(folder, script, scene="", tick=1):
    rig = prim("Rig", "double inputs:u = 2", "double lunco:param:p = 3", program("S", "s.rhai"))
    return write_twin(folder, ticking(tick) + rig + scene, {"s.rhai": script})


def story(twin, until=6):
    outcome = run(twin, until)
    assert outcome.diagnostics == []
    return " ".join(f"{item.name.removeprefix('TASK_')}@{item.tick}" for item in outcome.events)


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ('seq([say("a"), wait(2), say("b"), wait(0), wait(0.5)])', "a@0 b@2 COMPLETE@3"),
        ('seq([no(), say("a")])', "FAILED@0"),
        ('sel([no(), say("a"), say("b")])', "a@0 COMPLETE@0"),
        ("sel([no()])", "FAILED@0"),
        ('step(|me| emit("a"), |me| sim_tick() == 1)', "a@0 a@1 COMPLETE@1"),
        ("wait_until(|me| elapsed_seconds() > 2)", "COMPLETE@3"),
        ('seq([say("a"), wait_for("a")])', "a@0 COMPLETE@1"),
        ('seq([say("a"), wait(2), wait_for("a")])', "a@0"),
        ('seq([say("a"), wait_for_from("a", me)])', "a@0 COMPLETE@1"),
        ('seq([say("a"), wait_for_from("a", find("/Clock"))])', "a@0"),
        ("par_all([wait(1), wait(3)])", "COMPLETE@3"),
        ("par_all([wait(3), force_fail(wait(1))])", "FAILED@1"),
        ("par_race([no(), wait(3), wait(2)])", "COMPLETE@2"),
        ("par_race([no(), invert(wait(2))])", "FAILED@2"),
        ("reactive_seq([invert(from(2)), wait(5)])", "FAILED@2"),
        ("reactive_seq([from(0), wait(3)])", "COMPLETE@3"),
        ('reactive_sel([from(2), forever(say("a"))])', "a@0 a@1 COMPLETE@2"),
        ('repeat(2, say("a"))', "a@0 a@1 COMPLETE@1"),
        ("forever(invert(from(2)))", "FAILED@2"),
        ("retry(3, from(2))", "COMPLETE@2"),
        ("retry(2, from(2))", "FAILED@1"),
        ("force_ok(no())", "COMPLETE@0"),
        ('act_for(|me| emit("a"), 1)', "a@0 a@1 COMPLETE@1"),
        ('act_until_event(|me| emit("a"), "a", me)', "a@0 a@1 COMPLETE@1"),
        ("wait(1e308)", ""),
        ("par_all([par_race([wait(4), wait(2)]), seq([wait(1), wait(2)])])", "COMPLETE@3"),
        ('par_all([wait_for("a"), par_all([wait(1), seq([wait(3), say("a")])])])', "a@3 COMPLETE@4"),
        ('par_race([wait(9), seq([wait(1), act_for(|me| emit("a"), 1)])])', "a@1 a@2 COMPLETE@2"),
        ("par_all([reactive_seq([invert(from(2)), wait(5)])])", "FAILED@2"),
        ("par_all([reactive_sel([check(|me| sim_tick() == 2), wait(5)])])", "COMPLETE@2"),
        ("par_all([repeat(2, wait(1))])", "COMPLETE@3"),
        ("par_all([])", "COMPLETE@0"),
        ('seq([#{act: |me| emit("a"), secs: 1}, #{event: "a", src: me}, #{secs: 1}])', "a@0 a@1 COMPLETE@2"),
        ('#{k: "race", items: [#{done: |me| false}, #{k: "repeat", n: 2, body: say("a")}]}', "a@0 a@1 COMPLETE@1"),
        ('#{kind: "invert", body: #{kind: "wait", secs: 2}}', "FAILED@2"),
        ('seq(compile_timeline([#{wait: 1}, #{emit: "a", value: 2}, #{wait_event: "a"}]))', "a@1 COMPLETE@2"),
    ],
)
def test_task_nodes(tmp_path, task, expected):
    assert story(scripted(tmp_path, f"{HELPERS} fn task(me) {{ {task} }}")) == expected


@pytest.mark.parametrize(("seconds", "tick"), [(0.1, 6), (0.35, 21), (0.351, 22), (0.001, 1)])
def test_wait_counts_whole_ticks(tmp_path, seconds, tick):
    assert story(scripted(tmp_path, f"fn task(me) {{ wait({seconds}) }}", tick=1 / 60), 1) == f"COMPLETE@{tick}"


@pytest.mark.parametrize("ctx", ["", ", ctx"])
def test_hooks_run_in_order_in_either_signature(tmp_path, ctx):
    script = f"""emit("top");
        fn on_start(me{ctx}) {{ this.word = "tick"; subscribe("top"); subscribe_prefix("u"); emit("start"); }}
        fn task(me{ctx}) {{ emit("built"); once(|me{ctx}| emit("acted")) }}
        fn on_event(me, evt{ctx}) {{ emit(`heard:${{evt.name}}:${{name(evt.source)}}:${{evt.severity}}`); }}
        fn on_tick(me{ctx}) {{ emit(this.word); }}
        fn on_stop(me{ctx}) {{ emit("stop"); }}"""
    assert story(scripted(tmp_path, script, event("up", "/Rig.inputs:u")), 1) == (
        "up@0 top@0 start@0 built@0 heard:up:/Rig:Info@0 tick@0 acted@0 COMPLETE@0 heard:top:/Rig:Info@1 tick@1 stop@1"
    )


def test_scripts_run_in_path_order_and_hear_each_other_a_tick_later(tmp_path):
    scene = prim("B", program("S", "s.rhai")) + prim("A", program("S", "s.rhai"))
    script = (
        'fn on_start(me) { emit(name(me)); } fn on_event(me, e) { if e.name == "/A" { emit("heard" + name(me)); } }'
    )
    assert story(write_twin(tmp_path, scene, {"s.rhai": script}), 1) == "/A@0 /B@0 heard/A@1 heard/B@1"


def test_this_task_replaces_the_task_whenever_it_is_set(tmp_path):
    script = """fn on_start(me) { this.task = wait(1); } fn task(me) { emit("never"); wait(9) }
        fn on_tick(me) { if sim_tick() == 3 { this.task = wait(2); } this = this + #{n: 1}; }"""
    assert story(scripted(tmp_path, script)) == "COMPLETE@1 COMPLETE@5"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('get(me, "u")', 2.0),
        ('get(me, "none")', None),
        ('find("/None") == -1', True),
        ('set(me, "none", 1)', False),
        ('param(me, "p") + param(me, "q", 1)', 4.0),
        ("name(parent(children(me)[0]))", "/Rig"),
        ("[dt(), is_unattended()]", "[1.0, true]"),
        ('query("GetPort", #{api_id: me, name: "u"})', 2.0),
        ('cmd("Exit").ok', False),
        ('type_of(Fn("abs").curry(1).call()) + eval("1")', "i641"),
    ],
)
def test_host_functions(tmp_path, expression, value):
    outcome = run(scripted(tmp_path, f'fn on_start(me) {{ emit("x", {expression}); }}'), 0)
    assert ([item.value for item in outcome.events], outcome.diagnostics) == ([value], [])


@pytest.mark.parametrize(
    "statement",
    [
        "1 / (sim_tick() - 2);",
        "loop {}",
        'throw "no";',
        'set(me, "u", 0.0 / 0.0);',
        'set(me, "u", "1");',
        "this.task = wait(());",
        "undefined();",
        "try { despawn(1); } catch {}",
        'remove(me, "Battery");',
        "raycast([0, 0, 0], [1, 0, 0], 1);",
        "this.task = seq([#{sec: 1}]);",
        'this.task = seq([#{secs: 1, event: "a"}]);',
        "this.task = compile_timeline([#{wait: 1, speed: 2}]);",
        'this.task = compile_timeline([#{move_to_entity: "/None"}]);',
        "rand_int(2, 2);",
        "let t = wait(0); for i in 0..40 { t = seq([t, t]); }",
    ],
)
def test_a_script_error_is_a_located_fault(tmp_path, capsys, statement):
    twin = scripted(tmp_path, f"fn on_tick(me) {{\nif sim_tick() < 2 {{ return; }}\n{statement}\n}}")
    code, report = command(capsys, "run", twin, "--until", 5)
    fault = report["diagnostics"][-1]
    assert (code, report["status"], report["ticks"], line_of(fault)) == (1, "fault", 2, statement)
    assert "/Rig/S at 2 s" in fault["message"]


def test_an_inline_script_reports_the_line_of_its_layer(tmp_path, capsys):
    code = 'string info:sourceCode = """\nfn on_tick(me) {\nthrow 1;\n}"""'
    twin = write_twin(tmp_path, prim("S", code, meta='apiSchemas = ["LunCoProgramAPI"]'))
    assert line_of(command(capsys, "run", twin, "--until", 0)[1]["diagnostics"][0]) == "throw 1;"


@pytest.mark.parametrize(
    ("line", "code"),
    [("fn mission() { [] }", "bad-hook"), ("fn on_event(me) {}", "bad-hook"), ("fn (", "script-syntax")],
)
@pytest.mark.parametrize("target", ["scene.usda", "s.rhai"])
def test_a_hook_that_nothing_runs_is_refused(tmp_path, capsys, target, line, code):
    assert problems(capsys, scripted(tmp_path, f"\n\n{line}") / target) == [(code, "s.rhai", line)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fn on_visualization(me, ctx) {}", "not run"),
        ("fn f() { emitt(1) }", "emit?"),
        ("fn f() { despawn(1) }", "structure is fixed"),
        ('fn f() { cmd("SpawnEntity") }', "fault: SpawnEntity is not supported"),
        ('fn f() { cmd("SetPrt") }', "SetPort"),
        ('fn f() { emit("landed"); wait_for("landing") }', "landed?"),
        ('fn f() { emit("a"); wait_for_from("a", "/Clock") }', "/Clock cannot raise a"),
        ('fn f() { compile_timeline([#{wait_event: "go"}]) }', "nothing can raise go"),
        ('fn f() { objective("a", #{requires_event: "go"}) }', "nothing can raise go"),
        ('fn f() { #{act: Fn("f"), event: "go"} }', "nothing can raise go"),
    ],
)
def test_likely_mistakes_are_warned_of(tmp_path, line, words):
    (found,) = run(scripted(tmp_path, f"\n{line}"), 0).diagnostics
    assert (found.severity, found.line) == ("warning", 2) and words in found.message


@pytest.mark.parametrize(
    ("raiser", "name"),
    [
        ('report_verdict([], "T", "CHANNEL")', "CHANNEL"),
        ('fail_fast("r", "T", "CHANNEL")', "CHANNEL"),
        ('expect_fault("p")', "EXPECT_FAULT"),
        ('expect_runtime_fault("k")', "EXPECT_RUNTIME_FAULT"),
        ('ask("q", "?", ["a"], 1, "a")', "answered:q"),
        ('compile_timeline([#{emit: "go"}])', "go"),
        ('objective("a", #{})', "MISSION_FAILED"),
        ("", "cmd:SetPort"),
        ("", "cmd:Next"),
    ],
)
def test_what_a_function_raises_can_be_waited_for(tmp_path, raiser, name):
    assert story(scripted(tmp_path, f'fn f() {{ [{raiser or 0}, wait_for("{name}")] }}'), 0) == ""


def test_an_unknown_command_is_refused_and_heard(tmp_path):
    outcome = run(scripted(tmp_path, 'fn on_start(me) { emit("x", cmd("None").ok); }'), 0)
    assert [(item.name, item.value) for item in outcome.events] == [("cmd:None", "None"), ("x", False)]


def test_a_name_that_another_script_builds_is_not_warned_of(tmp_path):
    twin = scripted(tmp_path, 'fn task(me) { wait_for("leg_2") }', prim("B", program("S", "b.rhai")))
    (twin / "b.rhai").write_text('emit("leg_" + 2);')
    assert story(twin) == "leg_2@0 COMPLETE@1"


@pytest.mark.parametrize(
    ("objectives", "expected"),
    [
        ('objective("a", #{done: at(1), dwell: 2})', "a+@3 MISSION+@3"),
        ('objective("a", #{done: |me| sim_tick() != 1, dwell: 2})', "a+@4 MISSION+@4"),
        ('objective("a", #{done: at(1), fail: at(1)}), objective("b", #{done: at(2)})', "a-@1 MISSION-@1 b+@2"),
        ('objective("b", #{done: at(0), requires: ["a"]}), objective("a", #{done: at(1)})', "a+@1 b+@2 MISSION+@2"),
        ('objective("a", #{requires_event: "go", done: at(4)})', "a+@4 MISSION+@4"),
        ('objective("a", #{requires_event: "go"}), objective("b", #{requires_event: "go", requires: ["a"]})', "a+@1"),
        ('objective("a", #{done: at(2), on_complete: |me| emit("then")})', "a+@2 then@2 MISSION+@2"),
    ],
)
def test_objectives(tmp_path, objectives, expected):
    script = f'emit("go"); fn at(tick) {{ |me| sim_tick() >= tick }} fn mission(me) {{ [{objectives}] }}'
    told = [
        (item.name.replace("OBJECTIVE", str(item.value)).replace("_COMPLETE", "+").replace("_FAILED", "-"), item.tick)
        for item in run(scripted(tmp_path, script), 6).events[1:]
    ]
    assert " ".join(f"{name}@{tick}" for name, tick in told) == expected


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("text: `t`", "nothing can complete"),
        ("don: |me| true", "done?"),
        ('done: |me| true, requires: ["b"]', "not an objective"),
        ('done: |me| true, requires: ["a"]', "wait for each other"),
        ("done: |me| 1", "true or false"),
    ],
)
def test_an_objective_that_cannot_be_judged_is_a_fault(tmp_path, spec, words):
    outcome = run(scripted(tmp_path, f'fn mission(me) {{ [objective("a", #{{{spec}}})] }}'), 1)
    assert outcome.status == "fault" and words in outcome.diagnostics[-1].message

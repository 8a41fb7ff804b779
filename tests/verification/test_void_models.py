"""A pass cannot rest on a model that is out of its range, or that nothing feeds."""

import pytest

from judged import judged_twin, ran
from twins import MANIFEST, MODELS, command, prim, program, run, ticking, wire, write_twin

FILES = {
    **MODELS,
    "Hot.mo": """model Hot output Real y; equation y = time;
        assert(y < 0.55, "too hot", AssertionLevel.warning); end Hot;""",
    "Store.mo": """model Store input Real load = 0; output Real y(start=1, fixed=true);
        output Real used(start=0, fixed=true); output Real draw;
        equation der(y) = -load; der(used) = load; draw = 5 + load; end Store;""",
}
BROKEN = "(Hot.mo:2): too hot"


def judge(folder, parts, measure, reason):
    result = ran(judged_twin(folder, ticking(0.1) + prim("W", *parts, kind="Xform"), FILES, "s.x < 99", measure, 1))
    assert result.status == ("inconclusive" if reason else "pass"), result.reason
    assert reason in result.reason


@pytest.mark.parametrize(
    ("measure", "reason"),
    [
        ("port: /W/Hot.y", BROKEN),
        ("port: /W/K.y, take: last", BROKEN),
        ("port: /W/K.y, take: max, to: 0.4", ""),
        ("port: /W/K.y, take: first", ""),
        ("port: /W/Apart.y", ""),
    ],
)
def test_a_broken_warning_counts_upstream_and_before_the_last_reading(tmp_path, measure, reason):
    fed = program("K", "Gain.mo", wire("inputs:u", "/W/Hot.outputs:y"))
    judge(
        tmp_path, [program("Hot", "Hot.mo"), fed, program("Apart", "Gain.mo", "double inputs:u = 1")], measure, reason
    )


@pytest.mark.parametrize(("wait", "status"), [(0.2, "pass"), (0.8, "inconclusive")])
def test_a_broken_warning_counts_for_a_scripts_verdict(tmp_path, wait, status):
    case = '[[verification.cases]]\nname = "Q::C"\nscene = "scene.usda"\nscript = "p.rhai"\nverdict_channel = "V"\n'
    model = "package Q { requirement <R> r; verification def C { objective { verify r; } } }"
    say = 'report_verdict([t_max(get(find("/W/Hot"), "y"), 2, "a")], "t", "V")'
    script = f"fn task(me) {{ seq([wait({wait}), once(|me| {say})]) }}"
    scene = ticking(0.1) + prim("W", program("Hot", "Hot.mo"), program("P", "p.rhai"), kind="Xform")
    twin = write_twin(tmp_path, scene, {**FILES, "twin.toml": MANIFEST + case, "q.sysml": model, "p.rhai": script})
    assert run(twin, 2000).requirements[0].status == status


@pytest.mark.parametrize(
    ("load", "measure", "reason"),
    [
        ("", "port: /W/S.y, take: min", "nothing writes /W/S.load"),
        ("double inputs:load = 0", "port: /W/S.y, take: min", ""),
        ("", "port: /W/S.y, take: first", ""),
        ("", "port: /W/S.used", "nothing writes /W/S.load"),
        ("", "port: /W/S.draw", "nothing writes /W/S.load"),
    ],
)
def test_a_state_that_nothing_feeds(tmp_path, load, measure, reason):
    judge(tmp_path, [program("S", "Store.mo", load)], measure, reason)


def test_first_with_only_a_to_is_refused(tmp_path, capsys):
    scene = prim("W", program("Hot", "Hot.mo"), kind="Xform")
    twin = judged_twin(tmp_path, scene, FILES, "s.x < 9", "port: /W/Hot.y, take: first, to: 0.5", 1)
    code, reply = command(capsys, "verify", twin)
    assert code == 2
    assert "take: last" in reply["diagnostics"][0]["message"]

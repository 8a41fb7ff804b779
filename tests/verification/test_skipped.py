"""A statement that cannot be read is skipped, and gives no requirement a pass."""

import random
import re

import numpy as np
import pytest

from luncosim_runtime.verification import Case, Monitors, load_plan
from luncosim_runtime.verification.binding import Binding
from luncosim_sysml import CaseInstances, Expander, parse_text
from twins import command, program, write_twin

MODEL = """package R {
    private import ISQ::*;
    private import SI::*;
    part def Rover { attribute p : PowerValue; }
    part def Lamp { attribute w : PowerValue = 5 [W]; }
    constraint def Low { attribute one = 1; one < 2 }
    requirement def Lim { subject r : Rover; attribute cap default 100 [W]; require constraint { r.p <= cap } }
    requirement <A> ra : Lim;
    requirement <B> rb : Lim { :>> cap = 50 [W]; }
    requirement <C> rc { subject r : Rover; require constraint { r.p >= 1 [W] } }
    requirement <S> signed { doc /* It shines. */ subject l : Lamp; }
    requirement <K> criterion { doc /* It is low. */ }
    verification def T { subject r : Rover; objective { verify ra; verify rb; verify rc; } }
    // more
}
"""
FILES = {
    "r.sysml": MODEL,
    "P.mo": 'model P\n  output Real p(unit="W") = 80;\nend P;\n',
    "t.verify.yaml": "case: R::T\nscene: scene.usda\nuntil: 0.1\ncriteria: {K: Low}\nmeasures:\n  r.p: {port: /P.p}\n",
}
SOUND = {"A": "pass", "B": "fail", "C": "pass", "S": "pass", "K": "pass"}


def statuses(reply):
    return {row["id"]: row["status"] for row in reply["requirements"]}


@pytest.fixture
def twin(tmp_path, capsys):
    write_twin(tmp_path, program("P", "P.mo"), FILES)
    assert command(capsys, "sign", "S", tmp_path, "--status", "pass", "--reason", "seen", "--by", "QA")[0] == 0
    assert statuses(command(capsys, "verify", tmp_path)[1]) == SOUND
    return tmp_path


def test_only_what_a_skip_could_affect_is_an_error(twin, capsys):
    for old, new, errors in [
        ("// more", "action def Go { first ; }", ""),
        ("// more", "part spare : Rover oops;", ""),
        (":>> cap = 50", ":>> cap 50", "B"),
        ("requirement <B>", "requirment <B>", "B"),
        ("default 100", "default default 100", "AB"),
        ("= 5 [W]", "= = 5 [W]", "S"),
        ("one < 2 }", "one < }", "K"),
        ("p : PowerValue;", "p : : PowerValue;", "ABCK"),
        ("verify rb;", "verfy rb;", "ABCK"),
        ("verify rb;", "verifyrb;", "ABCK"),
        ("verify rb;", "rb;", "ABCK"),
        ("ra : Lim;", "ra : Lim { rb; }", "AB"),
        ("ra : Lim;", "ra : Lim { requireLow; }", "A"),
        ("// more", "satsify signed by x;", "S"),
        ("import SI::*", "import SI:*", "ABCSK"),
        ("// more", "/* more", "ABCSK"),
        ("// more", "}", "ABCSK"),
    ]:
        (twin / "r.sysml").write_text(MODEL.replace(old, new))
        code, reply = command(capsys, "coverage", twin)
        found = statuses(reply)
        assert (code, found) == (1, SOUND | dict.fromkeys(errors, "error")), new
        assert any(it["code"] == "skipped" and it["line"] for it in reply["diagnostics"])


def test_every_command_goes_on_and_fails_until_it_is_mended(twin, capsys):
    passing = MODEL.replace("50 [W]", "90 [W]")
    (twin / "r.sysml").write_text(passing.replace("// more", "action def Go { first ; }"))
    for name in ("verify", "run", "coverage", "report"):
        code, reply = command(capsys, name, twin)
        assert (code, set(statuses(reply).values())) == (1, {"pass"}), name
        assert [it["line"] for it in reply["diagnostics"] if it["code"] == "skipped"] == [14]
    code, reply = command(capsys, "check", twin)
    assert (code, [it["code"] for it in reply["diagnostics"]]) == (2, ["syntax"])
    (twin / "r.sysml").write_text(passing.replace("1 [W] }", "1 [W] } oops oops;"))
    for name in ("run", "verify"):
        assert statuses(command(capsys, name, twin)[1])["C"] == "error"
    (twin / "r.sysml").write_text(passing)
    assert command(capsys, "verify", twin)[0] == 0


def test_a_waiver_does_not_hide_a_skip(twin, capsys):
    assert command(capsys, "sign", "B", twin, "--status", "waived", "--reason", "spare", "--by", "QA")[0] == 0
    (twin / "r.sysml").write_text(MODEL.replace("50 [W];", "50 [W]; oops oops;"))
    assert statuses(command(capsys, "coverage", twin)[1])["B"] == "error"


@pytest.mark.parametrize(
    ("inner", "is_doubted"),
    [
        ("private import NN::lim;", True),
        ("private import Absent::lim;", True),
        ("private import NN::*;", True),
        ("private import Stirct::**;", True),
        ("private import N::limm;", True),
        ("private import Relay::*;", True),
        ("private import Closed::*;", False),
        ("private import NN::*; attribute lim = 5;", False),
        ("private import Absent::*; private import Absent::Real; private import Absent::other;", False),
        ("private import Outr::lim;", False),
    ],
)
def test_a_lost_import_lets_no_namesake_take_over(tmp_path, inner, is_doubted):
    (tmp_path / "m.sysml").write_text(f"""package Outer {{
        attribute lim = 100;
        package N {{ attribute lim = 40; }}
        package Strict {{ package Deep {{ attribute lim = 40; }} }}
        package Relay {{ public import NN::*; }}
        package Closed {{ private import NN::*; }}
        package Q {{ {inner}
            requirement <A> a {{ attribute x : Real = 50; require constraint {{ x < lim }} }}
            requirement <B> b {{ require constraint {{ attribute one = 1; one < 2 }} }}
        }}
    }}""")
    plan = load_plan(tmp_path, [tmp_path])
    assert [it.id for it in plan.catalog.spoilt] == ["A"] * is_doubted
    assert len(plan.skipped) == is_doubted


def test_a_bare_feature_that_is_read_or_names_no_requirement_is_sound(tmp_path):
    text = "requirement b; requirement a { b; note; require constraint { b < 1 } }"
    (tmp_path / "m.sysml").write_text(text)
    assert not load_plan(tmp_path, [tmp_path]).skipped


def test_a_problem_is_told_once_and_a_skip_lapses_no_signoff(twin, capsys):
    (twin / "r.sysml").write_text(MODEL.replace("verify rb;", "verify rbb;"))
    assert [it["severity"] for it in command(capsys, "verify", twin)[1]["diagnostics"]] == ["error"]
    (twin / "r.sysml").write_text(MODEL.replace("subject l : Lamp;", "subject l : : Lamp;"))
    reply = command(capsys, "coverage", twin)[1]
    assert (statuses(reply)["S"], [it["code"] for it in reply["diagnostics"]]) == ("error", ["skipped"])


def test_an_initial_node_may_have_a_qualified_name():
    assert parse_text("action def D { first Actions::Action::start; first A::a then b; }", "a.sysml")[1] == []


# Each F fails, and would pass if some one statement were lost.
FAILING = {
    "base.sysml": """package Base {
        attribute limit = 100;
        part def Unit { attribute load default 1; }
        part def Heavy :> Unit { attribute :>> load = 50; }
        requirement def Lim { attribute x = 50; attribute cap default 100; require constraint { x <= cap } }
        requirement def Tight :> Lim { require constraint { x <= 10 } }
    }
    package Strict { attribute limit = 10; }
    package Relay { public import Strict::*; }""",
    "use.sysml": """package Use {
        private import Base::*;
        part heavy : Heavy;
        requirement <F1> f1 : Lim { :>> cap = 10; }
        requirement <F2> f2 : Tight;
        requirement <F3> f3 { require constraint { 1 < 2 } /* and */ require constraint { 2 < 1 } /* no more */ }
        requirement <F4> f4 { subject u : Unit = heavy; require constraint { u.load < 10 } }
        package Hiding { attribute limit = 10; requirement <F5> f5 { require constraint { 50 < limit } } }
        package Importing { private import Relay::*; requirement <F6> f6 { require constraint { 50 < limit } } }
        package Aliased { alias limit for Strict::limit; requirement <F7> f7 { require constraint { 50 < limit } } }
        requirement <F8> f8 { require constraint { 1 < 2 } require f1; }
        requirement <F9> f9 { requirement <P1> p1 : Lim; requirement <F10> f10 : Tight; }
    }""",
    "apart.sysml": "package Apart { requirement <P2> p2 { require constraint { 1 < 2 } } }",
}
JUNK = ["", "", "oops", "{", "}", ";", "/*", "'", '"', "=", ":", "(", "!", "part", "::", "def"]


def test_no_damage_turns_a_failure_into_a_pass(tmp_path):
    def read(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        plan = load_plan(tmp_path, [tmp_path])
        world, judged = CaseInstances(plan.model), []
        for element in plan.catalog.counted:
            binding = Binding(world, tuple(Expander(world, plan.catalog).declared(element)), {}, {})
            case = Case("", tmp_path, None, {}, {}, element.at, None, (), binding)
            monitors = Monitors(plan, [case], [], 1.0, {})
            monitors.feed(np.arange(2), np.zeros((2, 0)), [])
            judged += monitors.results("finished")
        return plan, {row.id for row in judged if row.status not in ("fail", "error")}

    assert read(FAILING)[1] == {"P1", "P2"}
    seeded, damaged, spared = random.Random(1), 0, 0
    for _ in range(300):
        name = seeded.choice(["base.sysml", "use.sysml", "use.sysml"])
        text = FAILING[name]
        token = seeded.choice(list(re.finditer(r"\w+|/\*|\*/|:>>|::|\S", text)))
        kept = seeded.choice(["", token[0], token[0][:-1]]) if token[0] != "limit" else "limit"  # or it is renamed
        plan, passed = read(
            FAILING | {name: f"{text[: token.start()]}{kept} {seeded.choice(JUNK)} {text[token.end() :]}"}
        )
        if plan.skipped:  # otherwise it is a sound model that says something else
            damaged += 1
            spared += "P2" in passed
            assert not [it for it in passed if it[0] == "F"], (tmp_path / name).read_text()
    assert damaged > 200
    assert spared > 0.9 * damaged

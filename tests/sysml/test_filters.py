"""Which names an import's filter lets through."""

import pytest

from luncosim_core.diagnostics import NOWHERE
from luncosim_sysml import load_model

MODEL = """package P {
    enum def Stage { enum draft; enum final; }
    metadata def Approved { attribute level default 1; attribute isFirm; attribute stage : Stage; }
    metadata def Sealed :> Approved;
    package Drafts {
        attribute a;
        #Approved attribute b;
        attribute c { @Approved { level = 3; isFirm = true; stage = Stage::final; } }
        attribute d; metadata Sealed about d;
        alias e for b;
        package Deep { #Approved attribute f; attribute g; }
    }
    package Relay { public import Drafts::*[not @Sealed]; }
    package User {
        %s
    }
}"""


def loaded(folder, imports):
    (folder / "m.sysml").write_text(MODEL % imports)
    return load_model([folder / "m.sysml"])


@pytest.mark.parametrize(
    ("imports", "visible"),
    [
        ("import Drafts::*;", "abcde"),
        ("import Drafts::*[@Approved];", "bcde"),
        ("import Drafts::**[@Approved];", "bcdef"),
        ("import Drafts::*[not @Approved or @Sealed];", "ad"),
        ("import Drafts::*[@Approved][not @Sealed];", "bce"),
        ("import Drafts::*; import Drafts::Deep::g; import Drafts::Deep::f; filter @Approved;", "bcdef"),
        ("import Drafts::*[@Sealed]; import Drafts::*[Approved::level > 2];", "cd"),
        ("import Drafts::*[@Approved and (as Approved).isFirm];", "c"),
        ("import Drafts::*[(as Approved).stage == Stage::final];", "c"),
        ("import Drafts::*[Approved::level == 1];", "bde"),
        ("import Relay::*[@Approved];", "bce"),
        ("import Drafts::*[@Sealed]; import Deep::*;", "d"),
    ],
)
def test_a_filter_is_applied(tmp_path, imports, visible):
    model, problems = loaded(tmp_path, imports)
    user = next(element for element in model.elements if element.name == "User")
    assert not problems
    assert "".join(name for name in "abcdefg" if model.member(user, name, NOWHERE)) == visible


@pytest.mark.parametrize("condition", ["@Aproved", "@SysML::PartUsage", "@Drafts", "Approved::level", "1 + 1 == 2"])
@pytest.mark.parametrize("imports", ["import Drafts::*[%s];", "import Drafts::*; filter %s;"])
def test_a_filter_that_cannot_be_evaluated_is_refused_at_its_line(tmp_path, imports, condition):
    _, problems = loaded(tmp_path, imports % condition)
    assert [(problem.severity, problem.line) for problem in problems] == [("error", 15)]

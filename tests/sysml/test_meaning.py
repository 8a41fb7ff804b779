import subprocess
import sys

import pytest

from luncosim_core.units import parse_unit
from luncosim_sysml import CaseInstances, Evaluator, Model, ModelError, Reference, check_sysml, library, parse_text


def model_of(*texts):
    parsed = [parse_text(text, f"{index}.sysml") for index, text in enumerate(texts)]
    assert [problem for _, problems in parsed for problem in problems] == []
    return Model([root for root, _ in parsed])


def resolve(model, name):
    return model.resolve(Reference((tuple(name.split("::")),)), model.roots[0])


def value_of(expression, declarations=""):
    """The value in SI that the expression folds to."""
    model = model_of(f"package P {{ import SI::*; {declarations} constraint c {{ ({expression}) != 0 }} }}")
    world = CaseInstances(model)
    return Evaluator(world, {}).condition(world.instance_of(resolve(model, "P::c"))).operands[0].value


LIBRARY = """package A { part def <S> Shown; private part def Hidden; package Deep { part def Far; } alias Also for S; }
    package B { public import A::*; public import C::*; } package C { private import A::*; public import B::*; }
    package D { private import A::*; } package E { part def Shown; }"""


@pytest.mark.parametrize(
    ("imports", "name", "found"),
    [
        ("import A::*;", "S", "A::Shown"),
        ("import A::*;", "Also", "A::Shown"),
        ("import A::Shown;", "S", "A::Shown"),
        ("import A::**;", "Far", "A::Deep::Far"),
        ("import Deep::*; import A::*;", "Far", "A::Deep::Far"),
        ("import C::*;", "Shown", "A::Shown"),
        ("import A::*; part def Shown;", "Shown", "U::Shown"),
        ("import all A::*;", "Hidden", "A::Hidden"),
        ("import A::*;", "Hidden", "unknown-name"),
        ("import A::*;", "Far", "unknown-name"),
        ("import D::*;", "Shown", "unknown-name"),
        ("import A::*; import E::*;", "Shown", "ambiguous-name"),
        ("alias X for Y; alias Y for X;", "X", "cycle"),
    ],
)
def test_names_across_files(imports, name, found):
    model = model_of(f"package U {{ {imports} }}", LIBRARY)
    try:
        outcome = model.resolve(Reference(((name,),)), resolve(model, "U")).qualified_name
    except ModelError as problem:
        outcome = problem.diagnostic.code
    assert outcome == found


def test_a_reference_may_hold_its_target_instead_of_a_name():
    root, _ = parse_text("part def General { attribute a; } part def Special;", "a.sysml")
    general, special = root.members
    special.specializes = (Reference((general,)),)
    assert resolve(Model([root]), "Special::a") is general.members[0]


UNITS = """attribute <kN> kilonewton : ForceUnit { :>> unitConversion : ConversionByPrefix {
        :>> prefix = kilo; :>> referenceUnit = N; } }
    attribute furlong : LengthUnit { :>> unitConversion : ConversionByConvention {
        :>> referenceUnit = ft; :>> conversionFactor = 660; } }
    attribute <ppm> share : DimensionOneUnit { :>> unitConversion { :>> conversionFactor = rat(1, 1000000); } }
    attribute pace : SpeedUnit = furlong / h; attribute coin : SimpleUnit;
    attribute g : AccelerationValue = 1.62 ['m/s²'];
    calc def Weight { in m : MassValue; in a default g; m * a }"""


@pytest.mark.parametrize(
    ("expression", "si"),
    [
        ("36 [km/h]", 10),
        ("2 [SI::kW * h]", 7.2e6),
        ("3 ['kg⋅m⁻²'] * 2 [m**2] + 500 [g]", 6.5),
        ("1 [psi]", 6894.757),
        ("1 ['lbf⋅ft']", 1.355818),
        ("2 [kN]", 2000),
        ("3600 [pace]", 201.168),
        ("5 [ppm]", 5e-6),
        ("sqrt(9 [m^2]) + 1 [m]", 4),
        ("2 [1/min]", 1 / 30),
        ("Weight(10 [kg])", 16.2),
        ("sum((1 [m], 2 [m], 50 [cm]))", 3.5),
        ("180 ['°'] / pi", 1),
    ],
)
def test_values_in_si(expression, si):
    assert value_of(expression, UNITS) == pytest.approx(si, rel=1e-6)


DOUBLING = "calc def F0 { in x; x }" + "".join(f"calc def F{i + 1} {{ in x; F{i}(x) + F{i}(x) }}" for i in range(18))


@pytest.mark.parametrize(
    ("expression", "declarations", "code"),
    [
        ("1 [m] + 1 [s]", "", "unit-mismatch"),
        ("1 [coin] + 1", UNITS, "unit-mismatch"),
        ("1 [Hz] + 1 [rad/s]", "", "unit-mismatch"),
        ("1 [parsec]", "", "unknown-unit"),
        ("1 [loop_]", "attribute loop_ : LengthUnit = loop_ * m;", "cycle"),
        ("1 / 0", "", "undefined-value"),
        ("1 + true", "", "wrong-type"),
        ("mass", "", "unknown-name"),
        ("a", "attribute a = b; attribute b = a + 1;", "cycle"),
        ("p.a", "part def A :> B { attribute a = 1; } part def B :> A; part p : A;", "cycle"),
        ("sum(w.a)", "part w[2..4] { attribute a = 1; }", "unsupported"),
        ("F(1)", "calc def F { in x; F(x) }", "too-deep"),
        ("F18(1)", DOUBLING, "too-deep"),
        ("a" + " + a" * 3000, "attribute a;", "too-deep"),
    ],
    ids=lambda value: value[:20],
)
def test_what_has_no_value_is_refused_with_its_place(expression, declarations, code):
    with pytest.raises(ModelError) as raised:
        value_of(expression, declarations)
    assert (raised.value.diagnostic.code, raised.value.diagnostic.file) == (code, "0.sysml")


def test_every_listed_unit_is_known():
    spellings = {*library.UNITS.values(), *library.QUANTITY_UNITS.values(), *library.CUSTOMARY_UNITS}
    assert all(parse_unit(spelling).scale > 0 for spelling in spellings)


def test_check_warns_of_what_cannot_be_judged_and_a_warm_start_loads_no_pint(tmp_path):
    file = tmp_path / "a.sysml"
    file.write_text("""package P { import Nowhere::*;
        requirement <R> a { attribute m : MassValue; require constraint { m < 1 [s] } }
        requirement <R> b; }""")
    found = [(each.severity, each.code, each.line) for each in check_sysml([file])]
    assert found == [("warning", "unknown-name", 1), ("warning", "unit-mismatch", 2), ("warning", "duplicate-id", 3)]
    script = "import pathlib, sys, luncosim_sysml as s; s.check_sysml([pathlib.Path(sys.argv[1])]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True, check=True).stdout
    assert {"pint", "numpy", "luncosim_runtime"}.isdisjoint(loaded.split())

"""A model that breaks one of the language's rules is refused at that line, and its sound twin is not."""

import re

import pytest

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica import CompiledModel
from modelica.bench import compile_texts

PARTS = """
  connector In = input Real; connector Out = output Real;
  connector Tap Real head; flow Real rate; end Tap;
  type Gear = enumeration(low, high);
  record Spec Real mass = 2; end Spec;
  model Lamp parameter Real watts = 5; end Lamp;
  model Beacon extends Lamp; parameter Real period = 2; end Beacon;
  model Mast replaceable Lamp lamp; Lamp spare; replaceable model Kind = Lamp; Kind third; end Mast;
  block Gauge Out y = time; end Gauge;
  block Dial In u; end Dial;
  function twice input Real u; output Real y; algorithm y := 2 * u; end twice;
"""
HALF = "function half input Real u; output Real y; {} end half; Real z = half(time);"
SITE = "model Probe {} end Probe; inner parameter Real g[2] = {{1, 2}}; Probe probe{};"

# What the refusal says, and a text in which <mistake|mended> stands for either.
MISTAKES = [
    ("cannot have an `equation`", HALF.format("<equation y = u / 2|algorithm y := u / 2>;")),
    ("cannot have an `initial algorithm`", HALF.format("<initial |>algorithm y := u / 2;")),
    ("2 bodies", HALF.format("algorithm y := u; <algorithm|> y := y / 2;")),
    ("2 bodies", "function more extends twice; <algorithm y := 3 * u;|> end more; Real z = more(time);"),
    ("neither an input nor an output", HALF.format("<|protected> Real k = 2; algorithm y := u / k;")),
    ("is protected", HALF.format("protected <output|> Real k = 2; algorithm y := u / k;")),
    ("cannot hold a model", HALF.format("protected <Lamp|Spec> k; algorithm y := u;")),
    ("a record cannot have", "<record|model> Load Real w; equation w = 3; end Load; Load load;"),
    ("a connector cannot have", "<connector|model> Plug Real w; algorithm w := 3; end Plug; Plug plug;"),
    ("cannot be output", "record Load <output|> Real w = 3; end Load; Load load;"),
    ("lists up twice", "type Way = enumeration(up, <up|down>); Way way = Way.up;"),
    ("attribute of every enumeration", "type Way = enumeration(up, <max|top>); Way way = Way.up;"),
    ("no element strat", "Boolean on(<strat|start> = true) = true;"),
    ("cannot extend the model", "<record|model> Bulb extends Lamp; end Bulb; Bulb bulb;"),
    ("nothing can be added", "connector Wide extends Out; <Real more;|> end Wide; Wide wide = 1;"),
    ("is replaceable", "<replaceable|> model Core Real w = 1; end Core; extends Core;"),
    ("is partial", "<partial|> model Draft Real w = 1; end Draft; model Same = Draft; Same same;"),
    ("is partial", "<partial|> package Soil constant Real grip = 1; end Soil; Real z = Soil.grip;"),
    ("only packages", "<model|package> Soil constant Real grip = 1; end Soil; import Rig.Soil.grip; Real z = grip;"),
    ("cannot be declared `parameter`", "parameter <Lamp|Spec> part;"),
    ("already `output`", "connector Feed output Real w = 1; end Feed; <output|> Feed feed;"),
    ("is not a Real", "connector Gate Real w = 1; flow <Integer|Real> n; end Gate; Gate gate;"),
    ("stream variable and 0 flows", "connector Duct <|Real p = 1; flow Real m;> stream Real h = 1; end Duct; Duct d;"),
    ("number 2 and 1", "connector Hose extends Tap(head = 1); <|output> Real w = 1; end Hose; Hose hose;"),
    ("passes only signals", "<block|model> Drain Tap tap(head = 0); end Drain; Drain drain;"),
    ("cannot be given a value", "expandable connector Bus <|parameter> Real w = 1; end Bus; Bus bus;"),
    ("both supply", "Gauge a, b; Dial d; equation connect(a.y, d.u); <connect(b.y, d.u);|>"),
    ("inside a part", "model Box Gauge g; Out y = 1; end Box; Box box; Dial d; equation connect(box.<g.|>y, d.u);"),
    ("not replaceable", "Mast mast(redeclare Beacon <spare|lamp>);"),
    ("must fit Lamp", "Mast mast(redeclare <Gauge|Beacon> lamp);"),
    ("must fit Lamp", "Mast mast(redeclare model Kind = <Gauge|Beacon>);"),
    ("must fit Beacon", "replaceable <Lamp|Beacon> light constrainedby Beacon;"),
    ("is public", "extends Mast; <protected|> redeclare Beacon lamp;"),
    ("without replacing it", "extends Mast; <|redeclare> model extends Kind Real w = 1; end Kind;"),
    ("cannot be modified", SITE.format("outer parameter Real g[2]< = {3, 4}|>;", "")),
    ("cannot be modified", SITE.format("outer parameter Real g[2];", "<(g = {3, 4})|>")),
    ("its inner is of size [2]", SITE.format("outer parameter Real g[<3|:>];", "")),
    ("its inner is Real", SITE.format("outer parameter <Boolean|Real> g[2];", "")),
    (
        "has no period",
        "model Eye outer <Lamp|Beacon> b; Real w = b.period; end Eye; inner Beacon b; Eye eye;",
    ),
    ("depends on the parameter", "parameter Real r = 1; <constant|parameter> Real d = 2 * r;"),
    ("depends on the parameter", "parameter Real r[2] = {1, 2}; constant Real n = <r[1]|size(r, 1)>;"),
    ("as this subscript", "parameter Real ratio[Gear] = {9, 3}; Real z = ratio[<2|Gear.high>];"),
    ("as this subscript", "Real v[Gear]; equation for i in <1:2|Gear> loop v[i] = 1; end for;"),
    ("as this subscript", "parameter Real v[<2|Boolean>] = {9, 3}; Real z = v[true];"),
    (
        "cannot be reached through a component",
        "operator record Mass Real kg; operator function '-' input Mass m; output Real y = -m.kg; end '-'; end Mass;"
        "Mass m(kg = 1); Real z = <m|Mass>.'-'(m);",
    ),
    ("has no derivative", "parameter <Integer|Real> n = 1; Real z = der(n);"),
    ("loop over the variable", "<|parameter> Real k[1] = {2}; Real z; equation for i in k loop z = i; end for;"),
]
# Against the specification, but with one plain meaning.
TOLERATED = [
    "Real w = 2 if true; Real z = w;",
    "discrete Real w = 2;",
    "function Form input Real u; output Real y; algorithm end Form;"
    "function same extends Form; algorithm y := u; end same; Real z = same(time);",
    "model Cabin Real w = 1; record Seat Real m = 4; end Seat; end Cabin; Cabin.Seat seat;",
    "package Icon end Icon; extends Icon;",
    "Mast mast(redeclare Lamp spare(watts = 6));",
    "record Unused Real w; equation w = 1; end Unused;",
]


def spelt(text, choice):
    return re.sub(r"<([^|]*)\|([^>]*)>", lambda match: match[choice], text)


@pytest.fixture(scope="module")
def compiled():
    bodies = [*(spelt(text, choice) for _, text in MISTAKES for choice in (1, 2)), *TOLERATED]
    texts = (f"model Rig {PARTS}{body}\nend Rig;".replace("Rig", f"Rig{at}") for at, body in enumerate(bodies))
    return dict(zip(bodies, compile_texts("\n\n".join(texts)).values(), strict=True))


@pytest.mark.parametrize(("said", "text"), MISTAKES, ids=[said for said, _ in MISTAKES])
def test_a_mistake_is_refused_at_its_line_and_its_twin_is_not(compiled, said, text):
    refusal, twin = (compiled[spelt(text, choice)] for choice in (1, 2))
    assert isinstance(twin, CompiledModel), str(twin)
    assert isinstance(refusal, InputError)
    (problem,) = refusal.diagnostics
    what, remedy = problem.message.split("; ", 1)
    assert said in what
    assert remedy
    assert problem.line == PARTS.count("\n") + 1


@pytest.mark.parametrize("text", TOLERATED)
def test_what_people_commonly_write_is_let_pass(compiled, text):
    assert isinstance(compiled[text], CompiledModel), str(compiled[text])

"""Reads one study's YAML."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path

from msgspec import Struct, convert
from msgspec.structs import replace

from luncosim_core.dates import is_epoch, iso
from luncosim_core.diagnostics import InputError, Location, advice
from luncosim_core.launch import WireFault
from luncosim_runtime.study.draws import Draw, Grid, Normal, Uniform
from luncosim_runtime.study.numbers import Amounts, form_of
from luncosim_runtime.verification.nodes import ABOUT_KEYS, YamlNode, read_yaml

STUDY_SUFFIX = ".study.yaml"
MAX_RUNS = 1_000_000
VARIANT = "variant"  # the name of the input that picks from `variants`
ATTRIBUTE = re.compile(r"(/[^.]+\.[^\[\]]+|[^/\[\]]+::[^\[\]]+)(?:\[(\d{1,6})\])?")
VARIANT_SET = re.compile(r"/[^.:]+:[^.]+")
STUDY_KEYS = (
    "case",
    "from",
    "runs",
    "seed",
    "sampling",
    "vary",
    "set",
    "variants",
    "faults",
    "search",
    "worst",
    "fit",
    "timing",
    *ABOUT_KEYS,
)
VARIANT_KEYS = ("name", "set", "variants", "faults")
DRAW_KEYS = ("normal", "uniform", "grid", "min", "max")
SEARCH_KEYS = ("vary", "between", "requirement", "tolerance")
WORST_KEYS = ("requirement", "runs")
FIT_KEYS = ("log", "sheet", "time", "vary", "columns", "steady", "notes")
COLUMN_KEYS = ("port", "noise")
SAMPLINGS = ("random", "latin-hypercube")
_KINDS = ("stuck", "biased", "cut")
FAULT_KEYS = (*_KINDS, "name", "source", "value", "at", "on", "lasts")
MAX_WORST_RUNS = 5000
MAX_FITTED = 20
_WORST_RUNS = 190  # so that with the counted run and its timing check, there are under 200
_DATE_RANGE = "{from: 2027-03-01, to: 2027-03-29, step: 2 d}"
_FURTHEST_BOUND = 5  # deviations; beyond it, too little of a normal is left to draw from


class Input(Struct, frozen=True):
    name: str
    draw: Draw
    at: Location


class Fault(Struct, frozen=True):
    fixed: WireFault
    drawn: Mapping[str, Input]  # by the field that each fills
    fields: Mapping[str, str]  # those that are drawn or searched over, by the input's name
    at: Location


@dataclass(frozen=True)
class RunChanges:
    """What a study, or one of its variants, does to each of its runs."""

    name: str = ""
    settings: Mapping[str, YamlNode] = field(default_factory=dict)  # of attributes and of variant sets
    faults: tuple[Fault, ...] = ()


class ThresholdSearch(Struct, frozen=True):
    vary: YamlNode
    between: tuple[float, float]
    requirement: YamlNode
    tolerance: float
    unit: str = ""


class WorstRequest(Struct, frozen=True):
    requirement: YamlNode
    runs: int  # at most
    at: Location


class Bounded(Struct, frozen=True):
    name: str
    low: float
    high: float
    at: Location = Location()


class FitRequest(Struct, frozen=True):
    log: YamlNode
    sheet: str
    time: str
    vary: tuple[Bounded, ...]
    columns: tuple[tuple[str, YamlNode, float | None], ...]  # a heading, its port, and its noise in its own unit
    steady: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class StudyFile(Struct, frozen=True):
    path: Path
    case: YamlNode
    start: YamlNode | None  # the time or event from which the runs differ
    runs: YamlNode | None
    seed: int
    is_latin: bool
    vary: tuple[Input, ...]
    shared: RunChanges
    variants: tuple[RunChanges, ...]
    search: ThresholdSearch | None
    timing: int  # how many of the runs to repeat, at most
    worst: WorstRequest | None = None
    fit: FitRequest | None = None
    units: Mapping[str, str] = {}  # of the inputs whose numbers are written with one

    @property
    def name(self) -> str:
        return self.path.stem.removesuffix(".study")

    @property
    def faults(self) -> list[Fault]:
        return [fault for changes in (self.shared, *self.variants) for fault in changes.faults]


def read_study_file(path: Path) -> StudyFile:
    root = read_yaml(path, "a study")
    keys = _needing(root, STUDY_KEYS, "case")
    _count_grid_points(root, 0)
    sampling = keys["sampling"].text() if "sampling" in keys else SAMPLINGS[0]
    if sampling not in SAMPLINGS:
        hint = advice(sampling, SAMPLINGS, f"use {' or '.join(SAMPLINGS)}")
        raise _problem(keys["sampling"], f"sampling cannot be {sampling}; {hint}")
    vary = keys["vary"].mapping() if "vary" in keys else {}
    taken: set[str] = set()
    units: dict[str, str] = {}
    search = _search(keys["search"], units) if "search" in keys else None
    shared = RunChanges("", _settings(keys, "set"), _faults(keys, "", taken, search))
    variants = _variants(keys["variants"], taken) if "variants" in keys else ()
    for changes in (shared, *variants):
        for name, node in changes.settings.items():
            if name in vary:
                raise _problem(node, f"{name} is also varied, on line {vary[name].at.line}; remove one")
    for name, node in shared.settings.items() if variants and not search else ():  # a search has no variants
        others = [it.settings.get(name) for it in variants]
        if all(it is not None and not _is_alike(it, node) for it in others):
            raise _problem(node, f"every variant sets {name} too, so no run has this; remove it here or from a variant")
    for one, other in (("search", "worst"), ("search", "fit"), ("worst", "fit"), ("from", "fit")):
        if one in keys and other in keys:
            raise _problem(keys[other], f"{other} does not go with {one}; give each a study of its own")
    if "fit" in keys and (clash := next((key for key in ("vary", "variants", "runs") if key in keys), None)):
        raise _problem(keys[clash], f"a fit does not use the study's {clash}; list its parameters under its own vary")
    fit = _fit(keys["fit"], units) if "fit" in keys else None
    for it in (it for it in (fit.vary if fit else ()) if it.name in shared.settings):
        raise _problem(shared.settings[it.name], f"{it.name} is also fitted, on line {it.at.line}; remove one")
    return StudyFile(
        worst=_worst(keys["worst"]) if "worst" in keys else None,
        fit=fit,
        units=units,
        path=path,
        case=keys["case"],
        start=keys.get("from"),
        runs=keys.get("runs"),
        seed=keys["seed"].whole(0, 2**53 - 1) if "seed" in keys else 0,
        is_latin=sampling == "latin-hypercube",
        vary=tuple(_varied(it, units) for it in vary.values()),
        shared=shared,
        variants=variants,
        search=search,
        timing=_timing(keys["timing"]) if "timing" in keys else 0,
    )


def _problem(node: YamlNode, message: str) -> InputError:
    return node.problem(message, "bad-study")


def _count_grid_points(node: YamlNode, counted: int) -> int:
    """Before any is made, since one line can ask for a million."""
    children = node.mapping().values() if node.is_mapping else node.items() if node.is_list else ()
    for child in children:
        if (node.name, child.name) != ("grid", "count"):
            counted = _count_grid_points(child, counted)
        elif (counted := counted + child.whole(2, MAX_RUNS)) > MAX_RUNS:
            raise _problem(child, f"the grids have over {MAX_RUNS} points in all; lower their counts")
    return counted


def _needing(node: YamlNode, known: Collection[str], *needed: str) -> dict[str, YamlNode]:
    keys = node.mapping(known)
    for key in needed:
        if key not in keys:
            raise _problem(node, f"{node.name} has no '{key}'; add that key")
    return keys


def _one_of(node: YamlNode, keys: Mapping[str, YamlNode], kinds: Collection[str]) -> str:
    given = [kind for kind in kinds if kind in keys]
    if len(given) != 1:
        raise _problem(node, f"{node.name} needs exactly one of {', '.join(kinds)}; give one")
    return given[0]


def _pair(node: YamlNode, form: str, *reads: Callable[[YamlNode], float]) -> tuple[float, float]:
    items = node.items()
    if len(items) != 2:
        raise _problem(node, f"{node.name} needs two numbers; write {form}")
    return reads[0](items[0]), reads[-1](items[1])


def _varied(node: YamlNode, units: dict[str, str]) -> Input:
    if VARIANT_SET.fullmatch(node.name):
        if not node.is_mapping or list(keys := node.mapping()) != ["grid"]:
            raise _problem(node, f"{node.name} is a variant set; write {{grid: [choice, ...]}}")
        return Input(node.name, _distinct(node, tuple(item.text() for item in keys["grid"].items())), node.at)
    if not (match := ATTRIBUTE.fullmatch(node.name)):
        raise _problem(node, f"{node.name} names nothing in a scene; write /Prim.attribute or /Prim:set")
    if is_epoch(node.name):
        return Input(node.name, _dates(node), node.at)
    draw = _draw(node, Amounts(units, node.name), may_choose=match[2] is None)
    if isinstance(draw, Grid) and draw.is_choice:  # each is set as it is written
        units.pop(node.name, None)
    return Input(node.name, draw, node.at)


def _dates(node: YamlNode) -> Draw:
    keys = node.mapping(("uniform", "grid")) if node.is_mapping else {}
    spaced = keys.get("grid")
    if spaced and spaced.is_mapping and "step" in spaced.mapping():
        ends = _needing(spaced, ("from", "to", "step"), "from", "to")
        first, last, step = ends["from"].instant(), ends["to"].instant(), ends["step"].seconds()
        if ends["step"].text().strip()[-1].isdigit() and ":" not in ends["step"].text():
            raise _problem(ends["step"], f"a step between dates needs a unit; write {step:g} d or {step:g} s")
        if step < 1 or not 0 <= (steps := (last - first) / step + 1e-9) < MAX_RUNS:
            raise _problem(spaced, f"the grid must go forward, by 1 s or more, in under {MAX_RUNS} steps; mend it")
        instants = tuple(first + step * count for count in range(int(steps) + 1))
    elif not keys:
        raise _problem(node, f"{node.name} does not say how it varies; write {{grid: {_DATE_RANGE}}}")
    elif isinstance(draw := _draw(node, YamlNode.instant), Grid):
        instants = tuple(map(float, draw.values))
    else:
        return replace(draw, is_of_dates=True)
    return replace(_distinct(node, tuple(map(iso, instants))), is_of_dates=True)


def _draw(node: YamlNode, read: Callable[[YamlNode], float], *, may_choose: bool = False) -> Draw:
    if not node.is_mapping:
        forms = "{normal: [mean, deviation]}, {uniform: [low, high]} or {grid: [a, b]}"
        raise _problem(node, f"{node.name} does not say how it varies; write {forms}")
    keys = node.mapping(DRAW_KEYS)
    kind = _one_of(node, keys, ("normal", "uniform", "grid"))
    if kind == "normal":
        return _normal(keys, read)
    if len(keys) > 1:
        raise _problem(node, f"min and max bound a normal, not a {kind}; remove them")
    if kind == "grid":
        return _grid(keys[kind], read, may_choose)
    low, high = _pair(keys[kind], "[low, high]", read)
    if low > high:
        raise _problem(keys[kind], f"{' is above '.join(it.text() for it in keys[kind].items())}; write [low, high]")
    if math.isinf(high - low):
        raise _problem(keys[kind], "this range is too wide to compute with; narrow it")
    return Uniform(low, high)


def _normal(keys: Mapping[str, YamlNode], read: Callable[[YamlNode], float]) -> Normal:
    node = keys["normal"]
    spread = partial(read.deviation, read(node.items()[0])) if isinstance(read, Amounts) else read
    mean, deviation = _pair(node, "[mean, deviation]", read, spread)
    low, high = read(keys["min"]) if "min" in keys else -math.inf, read(keys["max"]) if "max" in keys else math.inf
    if deviation < 0:
        raise _problem(node, "the deviation is below zero; write [mean, deviation]")
    if low >= high or max(low - mean, mean - high) > _FURTHEST_BOUND * deviation:
        raise _problem(node, "min and max leave next to nothing of this normal; widen them")
    return Normal(mean, deviation, low, high)


def _grid(node: YamlNode, read: Callable[[YamlNode], float], may_choose: bool) -> Grid:
    if node.is_mapping:
        keys = _needing(node, ("from", "to", "count"), "from", "to", "count")
        # In decimal, so that the middle of 0.1 and 0.5 is 0.3, and a zero is exact.
        first, last = (Decimal(repr(read(keys[key]))) for key in ("from", "to"))
        steps = keys["count"].whole(2, MAX_RUNS) - 1
        return _distinct(node, tuple(float((first * (steps - at) + last * at) / steps) for at in range(steps + 1)))
    try:
        numbers = tuple(map(read, node.items()))
    except InputError:
        if not may_choose or {"plain", "amount"} <= set(map(form_of, node.items())):
            raise
        return _distinct(node, tuple(item.setting() for item in node.items()))
    return _distinct(node, numbers)


def _distinct(node: YamlNode, values: tuple[float, ...] | tuple[str, ...]) -> Grid:
    if len(set(values)) < len(values):
        raise _problem(node, "the grid has a value twice, which would count twice; remove one")
    return Grid(values)


def _settings(keys: Mapping[str, YamlNode], key: str) -> dict[str, YamlNode]:
    nodes = keys[key].mapping() if key in keys else {}
    for name, node in nodes.items():
        if not (VARIANT_SET.fullmatch(name) or ATTRIBUTE.fullmatch(name)):
            raise _problem(node, f"{name} names nothing in a scene; write /Prim.attribute or /Prim:set")
    return nodes


def _is_alike(one: YamlNode, other: YamlNode) -> bool:
    return not (one.is_mapping or other.is_mapping) and one.setting() == other.setting()


def _variants(node: YamlNode, taken: set[str]) -> tuple[RunChanges, ...]:
    if not node.is_list:
        raise _problem(node, "a study's variants are a list; start each with '- name:'")
    found: dict[str, RunChanges] = {}
    plain: dict[frozenset[tuple[str, str]], str] = {}  # those with no fault, by what they set
    for item in node.items():
        keys = _needing(item, VARIANT_KEYS, "name")
        name = keys["name"].text()
        if name in found:
            raise _problem(keys["name"], f"another variant is named {name}; rename one")
        settings = _settings(keys, "set") | _settings(keys, "variants")
        faults = _faults(keys, f"{name}: ", taken)
        changes = {key: it.setting() for key, it in settings.items() if not it.is_mapping}
        if not faults and len(changes) == len(settings) and plain.setdefault(frozenset(changes.items()), name) != name:
            twin = plain[frozenset(changes.items())]
            raise _problem(keys["name"], f"{name} changes just what {twin} does; give it its own values, or remove it")
        found[name] = RunChanges(name, settings, faults)
    return tuple(found.values())


def _faults(
    keys: Mapping[str, YamlNode], prefix: str, taken: set[str], search: ThresholdSearch | None = None
) -> tuple[Fault, ...]:
    return tuple(_fault(item, prefix, taken, search) for item in keys["faults"].items()) if "faults" in keys else ()


def _fault(node: YamlNode, prefix: str, taken: set[str], search: ThresholdSearch | None) -> Fault:
    keys = node.mapping(FAULT_KEYS)
    kind = _one_of(node, keys, _KINDS)
    if kind == "cut" and "value" in keys:
        raise _problem(keys["value"], "a cut wire carries zero; remove the value, or write stuck")
    port = keys[kind].text()
    label = prefix + (keys["name"].text() if "name" in keys else f"{kind} {port}")
    fields: dict[str, object] = {key: keys[key].text() for key in ("source", "on") if key in keys}
    drawn, varied = {}, {}
    units = {search.vary.text(): search.unit} if search else {}
    readers: dict[str, Callable[[YamlNode], float]] = {
        "value": Amounts(units, f"{label} value", is_relative=kind == "biased"),
        "at": YamlNode.seconds,
        "lasts": YamlNode.seconds,
    }
    for key, read in readers.items():
        name, is_drawn = f"{label} {key}", key in keys and keys[key].is_mapping
        between = search.between if search and search.vary.text() == name and (kind, key) != ("cut", "value") else None
        if is_drawn or between:
            if name in taken:
                raise _problem(node, f"two faults vary '{name}'; give one a name")
            taken.add(name)
            varied[name] = key
        if is_drawn:
            drawn[key] = Input(name, _draw(keys[key], read), keys[key].at)
        elif key in keys:
            fields[key] = read(keys[key])
        elif between and (kind, key) == ("biased", "value"):  # a bias has no default, and the counted runs need one
            drawn[key] = Input(name, Grid((min(between, key=abs),)), node.at)
    fixed = convert({"kind": kind, "port": port, "unit": units.get(f"{label} value", ""), **fields}, WireFault)
    if fixed.lasts == 0 or (kind == "biased" and fixed.value == 0):
        raise _problem(node, "a bias or a length of zero would change nothing; give another, or remove the fault")
    return Fault(fixed, drawn, varied, node.at)


def _search(node: YamlNode, units: dict[str, str]) -> ThresholdSearch:
    keys = _needing(node, SEARCH_KEYS, "vary", "between", "requirement")
    name = keys["vary"].text()
    is_time, amounts = name.endswith((" at", " lasts")), Amounts(units, name)
    read = YamlNode.signed_seconds if is_time else amounts
    read_step = YamlNode.signed_seconds if is_time else partial(amounts, is_relative=True)
    low, high = sorted(_pair(keys["between"], "[low, high]", read))
    if low == high:
        raise _problem(keys["between"], "there is nothing between these; give two different numbers")
    tolerance = read_step(keys["tolerance"]) if "tolerance" in keys else high / 10_000 - low / 10_000
    if tolerance <= 0:
        raise _problem(keys.get("tolerance", node), "the tolerance must be above zero; raise it")
    return ThresholdSearch(keys["vary"], (low, high), keys["requirement"], tolerance, units.get(name, ""))


def _worst(node: YamlNode) -> WorstRequest:
    keys = _needing(node, WORST_KEYS, "requirement") if node.is_mapping else {"requirement": node}
    runs = keys["runs"].whole(10, MAX_WORST_RUNS) if "runs" in keys else _WORST_RUNS
    return WorstRequest(keys["requirement"], runs, keys.get("runs", node).at)


def _fit(node: YamlNode, units: dict[str, str]) -> FitRequest:
    keys = _needing(node, FIT_KEYS, "log", "vary")
    if not 0 < len(vary := keys["vary"].mapping()) <= MAX_FITTED:
        raise _problem(
            keys["vary"], f"a fit takes from 1 to {MAX_FITTED} parameters; write /Prim.attribute: [low, high]"
        )
    sheet, time = (keys[key].text() if key in keys else "" for key in ("sheet", "time"))
    columns = keys["columns"].mapping().values() if "columns" in keys else ()
    steady, notes = (tuple(it.text() for it in keys[key].items()) if key in keys else () for key in ("steady", "notes"))
    bounded = tuple(_bounded(it, units) for it in vary.values())
    return FitRequest(keys["log"], sheet, time, bounded, tuple(map(_column, columns)), steady, notes)


def _bounded(node: YamlNode, units: dict[str, str]) -> Bounded:
    if not ATTRIBUTE.fullmatch(node.name):
        raise _problem(node, f"{node.name} is not a number to fit; write /Prim.attribute")
    low, high = _pair(node, "[low, high]", Amounts(units, node.name))
    if not 0 < high - low < math.inf:
        raise _problem(node, f"{node.name} needs a range to search; write [low, high]")
    return Bounded(node.name, low, high, node.at)


def _column(node: YamlNode) -> tuple[str, YamlNode, float | None]:
    keys = _needing(node, COLUMN_KEYS, "port") if node.is_mapping else {"port": node}
    if (noise := keys["noise"].number() if "noise" in keys else None) is not None and noise <= 0:
        raise _problem(keys["noise"], "the noise is a standard deviation; give one above zero")
    return node.name, keys["port"], noise


def _timing(node: YamlNode) -> int:
    return node.whole(0, MAX_RUNS) if node.text()[0].isdecimal() else MAX_RUNS * node.flag()

"""Finds what composition loses without a word: an `over` that is ignored, a hidden variant, and a layer's own units."""

from collections.abc import Iterator, Mapping
from typing import Any

from pxr import Usd

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.scene.read.accounting import is_simulated
from luncosim_runtime.scene.read.prims import Reading
from luncosim_runtime.scene.read.units import unlike_units
from luncosim_runtime.scene.read.variants import hidden_variants

_SHADING = ("Material", "Shader")


def lost_opinions(reading: Reading, variants: Mapping[str, str]) -> Iterator[Diagnostic]:
    yield from _unmatched_overs(reading)
    yield from _edits_in_instances(reading)
    yield from hidden_variants(reading, variants)
    yield from unlike_units(reading)


def _unmatched_overs(reading: Reading) -> Iterator[Diagnostic]:
    layers = reading.layers
    everything = Usd.PrimRange.Stage(layers.stage, Usd.TraverseInstanceProxies(Usd.PrimIsActive & ~Usd.PrimIsAbstract))
    undefined = [usd for usd in everything if not usd.IsDefined()]
    if not undefined:
        return
    # An `over` may also hold prims that are there only to be referenced, or drawn by an instancer.
    used = {(spec.layer, spec.path) for prim in reading.prims for spec in prim.usd.GetPrimStack()}
    instancers = tuple(f"{prim.path}/" for prim in reading.prims if prim.type == "PointInstancer")
    told = set()
    for usd in undefined:
        specs = [spec for spec in usd.GetPrimStack() if not layers.is_luncosims(spec.layer)]
        if str(usd.GetPath()).startswith(instancers) or any((spec.layer, spec.path) in used for spec in specs):
            continue
        names = (name for spec in specs for name in spec.properties.keys())  # noqa: SIM118
        selected = "its variant selection" if any(spec.HasInfo("variantSelection") for spec in specs) else ""
        if not (name := next(filter(is_simulated, names), selected)) or _is_picture(usd):
            continue
        top = next(path for path in usd.GetPath().GetPrefixes() if str(path) not in reading.by_path)
        if top not in told:
            told.add(top)
            fix = reading.advise(str(top), reading.by_path, "write `def` to make it, or remove it")
            at = layers.origin(layers.stage.GetPrimAtPath(top).GetPrimStack()[0]).locate()
            yield error("missing-prim", f"{top} is an `over` that matches no prim, so {name} is lost; {fix}", at)


def _edits_in_instances(reading: Reading) -> Iterator[Diagnostic]:
    """Instances share what is inside them, so USD ignores whatever is authored there for one."""
    layers, seen = reading.layers, set()
    for prim in (prim for prim in reading.prims if prim.usd.IsInstance()):
        pending = [(prim.usd.GetPath(), spec) for spec in prim.usd.GetPrimStack()]
        for path, parent in pending:
            if (parent.layer, parent.path) in seen or layers.is_luncosims(parent.layer):
                continue
            seen.add((parent.layer, parent.path))
            for spec in parent.nameChildren:
                usd = layers.stage.GetPrimAtPath(own := path.AppendChild(spec.name))
                if usd and (spec in usd.GetPrimStack() or _is_picture(usd)):
                    continue
                if name := _first_simulated(spec):
                    message = f"{own} is inside an instance, so {name} is lost; set instanceable = false on {prim.path}"
                    yield error("hidden-opinion", message, layers.origin(spec).locate())
                elif spec.typeName not in _SHADING:
                    pending.append((own, spec))


def _first_simulated(spec: Any) -> str:
    schemas = spec.GetInfo("apiSchemas").GetAppliedItems() if spec.HasInfo("apiSchemas") else ()
    names = [*filter(is_simulated, spec.properties.keys()), *(it for it in schemas if it.startswith("Physics"))]
    return next(iter(names), "active" if spec.HasInfo("active") else "")


def _is_picture(usd: Any) -> bool:
    """A shader's inputs are no ports."""
    while usd:
        if usd.GetTypeName() in _SHADING or usd.GetName() in ("Looks", "Materials"):
            return True
        usd = usd.GetParent()
    return False

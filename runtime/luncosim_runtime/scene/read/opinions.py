"""Finds what composition loses without a word: an `over` that is ignored, a hidden variant, and a layer's own units."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from pxr import Sdf, Usd

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.scene.read.left_behind import left_behind
from luncosim_runtime.scene.read.parts import misplaced_parts
from luncosim_runtime.scene.read.prims import Reading
from luncosim_runtime.scene.read.specs import LOOKS, SHADING, first_simulated
from luncosim_runtime.scene.read.units import unlike_units
from luncosim_runtime.scene.read.variants import hidden_variants, unselected_blocks

_SWITCHES = {"variantSelection": "its variant selection", "active": "active", "inactiveIds": "inactiveIds"}


def lost_opinions(reading: Reading, variants: Mapping[str, str]) -> Iterator[Diagnostic]:
    yield from _unmatched_overs(reading)
    yield from _edits_in_instances(reading)
    yield from hidden_variants(reading, variants)
    yield from unlike_units(reading)
    yield from misplaced_parts(reading)
    yield from left_behind(reading)


def _unmatched_overs(reading: Reading) -> Iterator[Diagnostic]:
    layers = reading.layers
    everything = Usd.PrimRange.Stage(layers.stage, Usd.TraverseInstanceProxies(~Usd.PrimIsAbstract))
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
        if not (name := next(filter(None, map(_first_lost, specs)), "")) or _is_picture(usd):
            continue
        if not usd.IsActive() and _is_absent_anyway(reading, usd):
            continue
        top = next(path for path in usd.GetPath().GetPrefixes() if str(path) not in reading.by_path)
        if top not in told:
            told.add(top)
            fix, spec = "write `def` to make it, or remove it", layers.stage.GetPrimAtPath(top).GetPrimStack()[0]
            # Paths are alike for their parents alone, so what could stand as a new prim must be alike in its name.
            names = [prim.path.rpartition("/")[2].lower() for prim in reading.prims]
            if not (spec.typeName or spec.HasInfo("apiSchemas")) or get_close_matches(top.name.lower(), names, 1):
                fix = reading.advise(str(top), reading.by_path, fix)
            at = layers.origin(spec).locate()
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
                if name := _first_lost(spec):
                    message = f"{own} is inside an instance, so {name} is lost; set instanceable = false on {prim.path}"
                    yield error("hidden-opinion", message, layers.origin(spec).locate())
                elif spec.typeName not in SHADING:
                    pending.append((own, spec))


def _first_lost(spec: Any) -> str:
    return first_simulated(spec) or next((name for key, name in _SWITCHES.items() if spec.HasInfo(key)), "")


def _is_absent_anyway(reading: Reading, usd: Any) -> bool:
    """An editor leaves `active = false` behind for what was deleted, and a scene may switch off what a variant has."""
    stack, path = usd.GetPrimStack(), str(usd.GetPath())
    above = next(filter(None, (reading.by_path.get(str(it)) for it in reversed(usd.GetPath().GetPrefixes()))), None)
    blocks = list(unselected_blocks(above, path))
    if any(spec.hasPayloads or any(it.specifier == Sdf.SpecifierDef for it in spec.nameChildren) for spec in stack):
        return True
    if any(is_there and block.specifier == Sdf.SpecifierDef for block, is_there in blocks):
        return True
    if get_close_matches(usd.GetName().lower(), [it.GetName().lower() for it in usd.GetParent().GetChildren()], 1, 0.8):
        return False
    is_ours = stack[0].layer in reading.layers.stage.GetLayerStack() and not reading.is_export
    return not is_ours or any(block.hasReferences or block.hasPayloads for block, _ in blocks)


def _is_picture(usd: Any) -> bool:
    """A shader's inputs are no ports."""
    while usd:
        if usd.GetTypeName() in SHADING or usd.GetName() in LOOKS:
            return True
        usd = usd.GetParent()
    return False

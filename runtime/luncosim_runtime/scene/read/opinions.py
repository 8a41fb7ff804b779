"""Finds what composition loses without a word: an `over` of nothing, a hidden variant, and a layer's own units."""

from collections.abc import Iterator, Mapping
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.scene.origin import COMMAND_LINE, Origin
from luncosim_runtime.scene.read.accounting import is_simulated
from luncosim_runtime.scene.read.prims import Prim, Reading

_LISTS = ("connectionPaths", "targetPaths")
_SIZED = ("xformOp:translate", "xformOp:transform", "phys", "drive:", "limit:", "size", "radius", "height", "points")


def lost_opinions(reading: Reading, variants: Mapping[str, str]) -> Iterator[Diagnostic]:
    yield from _unmatched_overs(reading)
    yield from _hidden_variants(reading, variants)
    yield from _unlike_units(reading)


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
        if not (name := next(filter(is_simulated, names), "")) or _is_picture(usd):
            continue
        top = next(path for path in usd.GetPath().GetPrefixes() if str(path) not in reading.by_path)
        if top not in told:
            told.add(top)
            fix = reading.advise(str(top), reading.by_path, "write `def` to make it, or remove it")
            at = layers.origin(layers.stage.GetPrimAtPath(top).GetPrimStack()[0]).locate()
            yield error("missing-prim", f"{top} is an `over` that matches no prim, so {name} is lost; {fix}", at)


def _is_picture(usd: Any) -> bool:
    """A shader's inputs are no ports."""
    while usd:
        if usd.GetTypeName() in ("Material", "Shader") or usd.GetName() in ("Looks", "Materials"):
            return True
        usd = usd.GetParent()
    return False


def _hidden_variants(reading: Reading, variants: Mapping[str, str]) -> Iterator[Diagnostic]:
    """A scene may override a part's variant, but not one that a run asks for, nor one in the same block."""
    varied: set[Prim | None] = set()
    for prim in reading.prims:
        if prim.parent not in varied and not prim.usd.HasVariantSets():
            continue
        varied.add(prim)
        chosen = [
            f"{{{target.partition(':')[2]}={choice}}}"
            for target, choice in variants.items()
            if f"{prim.path}/".startswith(f"{target.partition(':')[0]}/")
        ]
        for block in prim.usd.GetPrimStack():
            if block.path.ContainsPrimVariantSelection():
                is_chosen = any(choice in str(block.path) for choice in chosen)
                if is_chosen or not reading.layers.is_luncosims(block.layer):
                    yield from _hidden_in(prim, block, is_chosen)


def _hidden_in(prim: Prim, block: Any, is_chosen: bool) -> Iterator[Diagnostic]:
    layers = prim.reading.layers
    for spec in block.properties:
        if spec.name not in prim.asked:
            continue
        stack = prim.usd.GetProperty(spec.name).GetPropertyStack()
        winner = next((other for other in stack[: stack.index(spec)] if _overrules(other, spec)), None)
        if not winner or _agrees(winner, spec) or (at := layers.origin(winner).locate()).file.startswith(COMMAND_LINE):
            continue
        is_beside = winner.layer == spec.layer and winner.path == spec.path.StripAllVariantSelections()
        # A variant may refine the one that it is nested in.
        is_nested = str(winner.path).startswith(str(spec.path).rpartition("}")[0])
        if is_beside or (is_chosen and not is_nested):
            variant = str(block.path).rpartition("{")[2].partition("}")[0]
            message = (
                f"{prim.path}.{spec.name} is set here, which hides what the variant {variant} gives it; "
                "remove this, or move it into the variants that should have it"
            )
            yield error("hidden-opinion", message, at)


def _overrules(stronger: Any, spec: Any) -> bool:
    if spec.HasInfo("default") and (stronger.HasInfo("default") or _items(stronger, "connectionPaths")):
        return True
    return any(spec.HasInfo(key) and stronger.HasInfo(key) and stronger.GetInfo(key).isExplicit for key in _LISTS)


def _items(spec: Any, key: str) -> list[Any]:
    return list(spec.GetInfo(key).GetAddedOrExplicitItems()) if spec.HasInfo(key) else []


def _agrees(one: Any, other: Any) -> bool:
    values = [spec.default if isinstance(spec, Sdf.AttributeSpec) else None for spec in (one, other)]
    return bool(values[0] == values[1]) and all(_items(one, key) == _items(other, key) for key in _LISTS)


def _unlike_units(reading: Reading) -> Iterator[Diagnostic]:
    """USD takes every layer's numbers in the root layer's units."""
    layers, stage = reading.layers, reading.layers.stage
    sublayers = set(stage.GetLayerStack())
    ours = {
        "metersPerUnit": reading.metres,
        "kilogramsPerUnit": reading.kilograms,
        "upAxis": stage.GetMetadata("upAxis"),
    }
    for layer in sorted(stage.GetUsedLayers(), key=lambda layer: layers.origin(layer.pseudoRoot).file):
        for key, value in ours.items():
            stated = layer.pseudoRoot.GetInfo(key) if layer.pseudoRoot.HasInfo(key) else value
            if key == "upAxis":  # a part that is referenced is turned as its user likes
                differs = stated != value and layer in sublayers
            else:
                differs = not isclose(stated, value, rel_tol=1e-6)
            if differs and (prim := next(_misread(reading, layer, key, stated), None)):
                file = layers.origin(layer.pseudoRoot).file
                can_scale = key == "metersPerUnit" and layer not in sublayers
                fix = f", or scale the prim that references it by {stated / value:g}" if can_scale else ""
                message = (
                    f"this layer has {key} = {stated}, but {prim.path} is read with the {value} of "
                    f"{Path(layers.root.file).name}; make them agree{fix}"
                )
                yield error("unit-mismatch", message, Origin(file, key).locate())


def _misread(reading: Reading, layer: Any, key: str, stated: Any) -> Iterator[Prim]:
    """The physical prims that take a dimension from the layer."""
    names = ("physics:mass", "physics:density", "physics:diagonalInertia") if key == "kilogramsPerUnit" else _SIZED
    for prim in reading.prims:
        if any(schema.startswith("Phys") for schema in prim.schemas) or prim.type.startswith("Phys"):
            specs = (prim.opinion(name) for name in prim.asked & prim.authored if name.startswith(names))
            is_sized = any(spec and spec.layer == layer for spec in specs)
            if is_sized and not (key == "metersPerUnit" and _is_rescaled(prim, stated / reading.metres)):
                yield prim


def _is_rescaled(prim: Prim | None, ratio: float) -> bool:
    while prim:
        scales = [prim.vector(name) for name in prim.asked & prim.authored if name.startswith("xformOp:scale")]
        if any(
            np.allclose(scale, ratio, rtol=1e-4, atol=0)
            for scale in (*scales, np.linalg.norm(prim.transform[1], axis=1) / prim.reading.metres)
        ):
            return True
        prim = prim.parent
    return False

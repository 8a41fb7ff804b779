"""Finds what composition loses without a word: an `over` of nothing, a hidden variant, and a layer's own units."""

from collections.abc import Iterator, Mapping
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Usd

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.read.accounting import is_simulated
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.variants import hidden_variants

_SIZED = ("xformOp:translate", "xformOp:transform", "phys", "drive:", "limit:", "size", "radius", "height", "points")


def lost_opinions(reading: Reading, variants: Mapping[str, str]) -> Iterator[Diagnostic]:
    yield from _unmatched_overs(reading)
    yield from hidden_variants(reading, variants)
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
        selected = "its variant selection" if any(spec.HasInfo("variantSelection") for spec in specs) else ""
        if not (name := next(filter(is_simulated, names), selected)) or _is_picture(usd):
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

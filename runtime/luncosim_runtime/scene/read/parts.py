"""Finds what a scene loses of a part or a class that it uses: its schemas, its scale, its up axis, or all of it."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Pcp, UsdGeom, Vt

from luncosim_core.diagnostics import Diagnostic, error, warning
from luncosim_runtime.scene.read.arcs import nodes_from, schemas_named
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.unsupported import bears_on_simulation

_CLASS_ARCS = (Pcp.ArcTypeInherit, Pcp.ArcTypeSpecialize)
_SOLID = {"PhysicsCollisionAPI", "PhysicsRigidBodyAPI", "LunCoTerrainAPI"}
_TURNS = ("xformOp:rotate", "xformOp:orient", "xformOp:transform")
_SCALES: tuple[str, ...] = ("xformOp:scale", "xformOp:transform")
_ORDER = "xformOpOrder"


def refuse_replaced_schemas(prim: Prim) -> None:
    """A list with no `prepend` replaces every weaker one."""
    stack = [spec for spec in prim.usd.GetPrimStack() if spec.HasInfo("apiSchemas")]
    at = next((at for at, spec in enumerate(stack[:-1]) if spec.GetInfo("apiSchemas").isExplicit), None)
    if at is None or prim.reading.layers.is_luncosims(stack[at].layer):
        return
    weaker: list[str] = []
    for spec in reversed(stack[at + 1 :]):
        weaker = spec.GetInfo("apiSchemas").ApplyOperations(weaker) or []
    # A mass is read without its schema.
    kept = {"PhysicsMassAPI", *(name for spec in stack[: at + 1] for name in schemas_named(spec))}
    if lost := [name for name in weaker if name not in kept and bears_on_simulation(name)]:
        message = (
            f"loses {', '.join(lost)}, as this list of apiSchemas replaces the part's own; "
            "write `prepend apiSchemas`, and `delete apiSchemas` for any that should go"
        )
        raise prim.refusal("", message, "hidden-opinion", prim.reading.layers.origin(stack[at]))


def refuse_missing_class(prim: Prim) -> None:
    """A published part may name a class for its users to fill in, so there only a near miss is a mistake."""
    if not (prim.usd.HasAuthoredInherits() or prim.usd.HasAuthoredSpecializes()):
        return
    reading, stage = prim.reading, prim.usd.GetStage()
    index = prim.usd.ComputeExpandedPrimIndex()
    arcs = [node for node in nodes_from(index.rootNode) if node.arcType in _CLASS_ARCS]
    empty = {node.path.name for node in arcs}
    empty -= {node.path.name for node in arcs if any(below.hasSpecs for below in nodes_from(node))}
    for spec in prim.usd.GetPrimStack() if empty else ():
        for verb, listed in (("inherits", spec.inheritPathList), ("specializes", spec.specializesList)):
            for path in (it for it in listed.GetAppliedItems() if it.name in empty):
                is_ours = spec.layer in stage.GetLayerStack() and not reading.is_export and "_class_" not in str(path)
                meant = _near_miss(spec, path)
                if (meant or is_ours) and not reading.layers.is_luncosims(spec.layer):
                    reading.raise_if_broken(str(path))
                    fix = f"did you mean {meant}?" if meant else "define it, or remove the arc"
                    message = f"{verb} {path}, which does not exist; {fix}"
                    raise prim.refusal("", message, "bad-composition", reading.layers.origin(spec))


def _near_miss(spec: Any, path: Any) -> str:
    """A prim of the same layer that is named like the first step of the path that the layer lacks."""
    step = next((it for it in path.GetPrefixes() if not spec.layer.GetPrimAtPath(it)), path)
    holder = spec.layer.GetPrimAtPath(step.GetParentPath())
    beside = {it.name.lower(): it.path for it in holder.nameChildren if not spec.path.HasPrefix(it.path)}
    close = get_close_matches(step.name.lower(), beside, 1, 0.8)
    return str(path.ReplacePrefix(step, beside[close[0]])) if close else ""


def misplaced_parts(reading: Reading) -> Iterator[Diagnostic]:
    solids = [prim for prim in reading.prims if prim.schemas & _SOLID]
    holders: set[Prim] = set()
    for solid in solids:
        above: Prim | None = solid
        while above and above not in holders:
            holders.add(above)
            above = above.parent
    for prim in reading.prims:
        if prim in holders:
            yield from _dropped_operations(prim)
    yield from _lying_parts(reading, solids)


def _dropped_operations(prim: Prim) -> Iterator[Diagnostic]:
    """A scene places a part anew. But the part's size is its own, and so may be the turn that stands it up."""
    order = prim.opinion(_ORDER)
    if not order or not prim.usd.IsA(UsdGeom.Xformable) or prim.is_luncosims(_ORDER):
        return
    listed = list(order.default or ())
    for name in (f"xformOp:{it}" for it in prim.names_in("xformOp:")):
        spec = None if name in listed else prim.opinion(name)
        own = spec.owner.attributes.get(_ORDER) if spec else None
        if not spec or not own or not isinstance(own.default, Vt.TokenArray) or name not in own.default:
            continue
        operation = UsdGeom.XformOp(prim.usd.GetAttribute(name))
        axes = np.array(operation.GetOpTransform(0))[:3, :3] if operation else np.eye(3)
        if not np.allclose(np.linalg.norm(axes, axis=1), 1, atol=1e-3):
            report, what, instead = error, "size", _SCALES
        elif not np.allclose(axes, np.eye(3), atol=1e-3):
            report, what, instead = warning, "turn", _TURNS
        else:
            continue
        if not any(it.startswith(instead) for it in listed):
            message = (
                f"{prim.path}.{_ORDER} leaves out the part's own {name}, which changes its {what}; "
                f"list it last, or write {spec.typeName} {name} = None"
            )
            yield report("hidden-opinion", message, prim.origin(_ORDER).locate())


def _lying_parts(reading: Reading, solids: list[Prim]) -> Iterator[Diagnostic]:
    """USD does not turn a part whose up axis is another than the scene's."""
    layers, stage = reading.layers, reading.layers.stage
    up, ours = stage.GetMetadata("upAxis"), set(stage.GetLayerStack())
    stating = (layer for layer in stage.GetUsedLayers() if layer.pseudoRoot.HasInfo("upAxis") and layer not in ours)
    others = {layer for layer in stating if layer.pseudoRoot.GetInfo("upAxis") != up and not layers.is_luncosims(layer)}
    if not others:
        return

    def source(prim: Prim) -> Any:
        return next((spec.layer for spec in prim.usd.GetPrimStack() if spec.layer in others), None)

    def is_turned_here(prim: Prim) -> bool:
        specs = (prim.opinion(name) for name in prim.authored if name.startswith(_TURNS))
        return any(spec and spec.layer in ours for spec in specs)

    tops: dict[Prim, None] = {}
    for solid in filter(source, solids):
        chain = [solid]
        while chain[-1].parent:
            chain.append(chain[-1].parent)
        top = next(filter(source, reversed(chain)))
        at = chain.index(top)
        upright = top.transform[1]["XYZ".index(up)]
        is_tilted = not np.allclose(upright[[0, 2]], 0, atol=1e-3 * abs(upright[1]))
        is_meant = any("xformOp:rotateX" in it.authored and is_turned_here(it) for it in chain[at:])
        if not (is_tilted or is_meant or any(map(is_turned_here, chain[:at]))):
            tops[top] = None
    for top in tops:
        layer = source(top)
        message = (
            f"{top.path} lies on its side, as {Path(layers.origin(layer.pseudoRoot).file).name} has upAxis = "
            f"{layer.pseudoRoot.GetInfo('upAxis')} and the scene has {up}; make them agree, or give it "
            f"xformOp:rotateX = {-90 if up == 'Y' else 90} (0 if this is meant) and list that in {_ORDER}"
        )
        report = warning if reading.is_export else error
        yield report("unit-mismatch", message, layers.origin(top.usd.GetPrimStack()[0]).locate())

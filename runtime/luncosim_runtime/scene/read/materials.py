"""Finds the physics material that is bound to a shape, and reads it."""

import math
from collections.abc import Collection
from typing import Any

from pxr import Sdf, Usd, UsdGeom, UsdShade

from luncosim_runtime.scene.mechanics import MIXINGS, Material
from luncosim_runtime.scene.read.prims import Prim

_BINDING = "material:binding:physics"
_STATIC, _DYNAMIC = "physics:staticFriction", "physics:dynamicFriction"
_RESTITUTION = "physics:restitution"
_SPRINGS = ("newton:contactStiffness", "newton:contactDamping")
# The most that passes. Exporters write Newton's defaults on every material.
_UNSIMULATED = {"newton:rollingFriction": 0.0005, "newton:torsionalFriction": 0.005, "newton:contactAdhesion": 0.0}


def bound_material(prim: Prim) -> Prim | None:
    """By UsdShade's rules of purpose, strength and collections."""
    direct: Prim | None = None
    holder: Prim | None = prim
    while holder and not direct:
        _refuse_several(holder)
        direct, holder = holder.target(_BINDING), holder.parent
    if direct and direct.type != "Material":  # UsdShade would pass over it
        found: Prim | None = direct
    else:
        usd = UsdShade.MaterialBindingAPI(prim.usd).ComputeBoundMaterial("physics")[0].GetPrim()
        found = prim.reading.by_path.get(str(usd.GetPath())) if usd else None
        if usd and not found and "PhysicsMaterialAPI" in usd.GetAppliedSchemas():
            message = f"is bound to {usd.GetPath()}, which is in a class, an `over` or another prototype; move it out"
            raise prim.refusal("", message, "missing-prim")
    return found if found and is_physical(found) else None


def is_physical(material: Prim) -> bool:
    return "PhysicsMaterialAPI" in material.schemas or bool(material.names_in("physics:"))


def _refuse_several(holder: Prim) -> None:
    """A plain binding matters here only if it names a physics material."""
    name, known = "material:binding", holder.reading.by_path
    binding = holder.usd.GetRelationship(name) if name in holder.authored else None
    paths = [str(path) for path in binding.GetTargets()] if binding else []
    if len(paths) > 1 and any(path in known and is_physical(known[path]) for path in paths):
        holder.target(name)


def refuse_lost_materials(shape: Prim, material: Prim | None) -> None:
    """A collider has one material, and its contacts only slide and bounce."""
    for name, most in _UNSIMULATED.items():
        is_read = name.endswith("Friction") and "MjcCollisionAPI" in shape.schemas
        if material and not is_read and material.number(name, 0.0, may_be_infinite=True) > most:
            raise material.refusal(name, "is not supported; to run without it, make it 0", "unsupported")
    if material and material.number(_STATIC, 0.0) and material.value(_DYNAMIC) is None:
        message = f"has no {_DYNAMIC} beside it, so what slides has no friction; author that, as 0 if this is meant"
        if not material.is_luncosims(_STATIC):
            raise material.refusal(_STATIC, message)
    for name in _SPRINGS:
        # The converter repeats a shape's mjc:solref as these.
        is_given = material and material.number(name, -math.inf, may_be_infinite=True) > -math.inf
        if material and is_given and "mjc:solref" not in shape.authored:
            message = f"is not supported; remove it for a rigid contact, or give {shape.path} an mjc:solref"
            raise material.refusal(name, message, "unsupported")
    for child in shape.usd.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        subset = shape.reading.by_path[str(child.GetPath())]
        if child.IsA(UsdGeom.Subset) and (own := bound_material(subset)) and _effect(own) != _effect(material):
            binding = next((name for name in (_BINDING, "material:binding") if name in subset.authored), "")
            message = (
                f"gives some faces the physics material {own.path}, which is not supported; "
                "bind it to the whole mesh, or make those faces a Mesh of their own"
            )
            raise subset.refusal(binding, message, "unsupported")


def refuse_idle_binding(prim: Prim, colliders: Collection[str]) -> None:
    """One in the scene's own layers that no collider could inherit. A part or an export may bind what it only draws."""
    spec, reading = prim.opinion(_BINDING), prim.reading
    if not spec or reading.is_export or prim.type == "GeomSubset" or prim.is_luncosims(_BINDING):
        return
    if spec.layer in reading.layers.stage.GetLayerStack() and not any(
        it.path in colliders or _may_collide(it) for it in prim.subtree()
    ):
        raise prim.refusal(_BINDING, "reaches no collider; put it on one or on a prim above one", "unknown-attribute")


def _may_collide(prim: Prim) -> bool:
    return any(it in prim.schemas for it in ("PhysicsCollisionAPI", "LunCoTerrainAPI", "LunCoTerrainLayerAPI"))


def _is_spare(binding: Any, material: Prim) -> bool:
    """Whether a binding is out of use on purpose: in a variant, overridden, or on what is switched off."""
    holder = material.reading.by_path.get(str(binding.path.GetPrimPath()))
    if not holder or material.usd.GetPath() not in holder.usd.GetRelationship(binding.name).GetTargets():
        return True
    return holder.type == "GeomSubset" or any(
        it.type == "PointInstancer" or not it.flag("physics:collisionEnabled", True) for it in holder.subtree()
    )


def refuse_unbound(material: Prim) -> None:
    """After the colliders are read. A part or an export may bring spare materials, and a variant may bind one."""
    reading, names = material.reading, [f"physics:{name}" for name in material.names_in("physics:")]
    if material.type != "Material" or not names or not material.asked.isdisjoint(names) or reading.is_export:
        return
    layer = reading.layers.stage.GetRootLayer()
    if any(spec.layer != layer or spec.path != material.usd.GetPath() for spec in material.usd.GetPrimStack()):
        return
    paths: list[Any] = []
    layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
    bindings = (layer.GetRelationshipAtPath(it) for it in paths if it.IsPropertyPath() and "material:bind" in it.name)
    for binding in filter(None, bindings):
        if material.usd.GetPath() in binding.targetPathList.GetAddedOrExplicitItems() and _is_spare(binding, material):
            return
    message = f"is bound to no collider; give one rel {_BINDING} = <{material.path}>, or remove the material"
    raise material.refusal("", message, "unknown-attribute")


def _effect(material: Prim | None) -> tuple[Material, float]:
    return read_material(material), material.number("physics:density", 0.0) if material else 0.0


def read_material(material: Prim | None) -> Material:
    if material is None:
        return Material()
    dynamic = material.number(_DYNAMIC, 0.0, least=0)
    static, restitution = (material.number(name, 0.0, least=0) for name in (_STATIC, _RESTITUTION))
    if 0 < static < dynamic and not (material.reading.is_export or material.is_luncosims(_STATIC)):
        raise material.refusal(_STATIC, f"is below {_DYNAMIC}, so it would act as {dynamic:g}; swap them, or raise it")
    if restitution > 1:
        raise material.refusal(_RESTITUTION, f"is {restitution:g}, so a bounce would gain energy; give at most 1")
    mixings = (
        material.choice(f"physxMaterial:{name}CombineMode", MIXINGS[0], MIXINGS) for name in ("friction", "restitution")
    )
    return Material(max(static, dynamic), dynamic, restitution, *mixings)

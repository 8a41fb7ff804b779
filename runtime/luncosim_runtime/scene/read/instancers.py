"""Makes a prim of each simulated copy in a PointInstancer, so that the other readers see ordinary prims."""

from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, Vt

from luncosim_core.diagnostics import InputError, error
from luncosim_runtime.scene.read.extent import MAX_PRIM_SPECS
from luncosim_runtime.scene.read.layers import Layers
from luncosim_runtime.scene.read.prims import Prim

_PLACE = "xformOp:transform:instance"
_EVERY_PRIM = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
_DEEPEST = 16
# The lists that hold one item for each copy, and the types that they may have.
_LISTS = {
    "protoIndices": Vt.IntArray,
    "positions": Vt.Vec3fArray,
    "orientations": Vt.QuathArray,
    "orientationsf": Vt.QuatfArray,
    "scales": Vt.Vec3fArray,
    "ids": Vt.Int64Array,
}
_MOTIONS = ("velocities", "angularVelocities", "accelerations")


def expand_instancers(layers: Layers) -> None:
    """Raises InputError for an instancer whose copies cannot be made."""
    stage, layer = layers.stage, layers.copies
    layer.Clear()
    layers.copied.clear()
    room, inside = MAX_PRIM_SPECS, [stage.GetPseudoRoot()]
    for depth in range(_DEEPEST + 1):
        plans = []
        for usd in (found for top in inside for found in _outermost(top)):
            if depth == _DEEPEST:
                raise _refusal(
                    layers, usd, "prototypes", f"nest over {_DEEPEST} deep, or repeat themselves; flatten them"
                )
            prototypes, copies = _copies(layers, usd)
            sizes = {prototype: sum(1 for _ in Usd.PrimRange(prototype, _EVERY_PRIM)) for prototype in prototypes}
            if (room := room - sum(sizes[prototype] for _, prototype, _ in copies)) < 0:
                raise _refusal(layers, usd, "positions", f"make over {MAX_PRIM_SPECS} prims; use fewer", "too-large")
            layers.copied[str(usd.GetPath())] = layers.origin(_spec(layers, usd, "positions"))
            plans.append((usd, prototypes, copies))
        paths = [usd.GetPath() for usd, _, _ in plans]
        if not paths:
            return
        with Sdf.ChangeBlock():  # the stage stays as it was until the end
            for plan in plans:
                _write(layer, *plan)
        inside = [child for path in paths for child in stage.GetPrimAtPath(path).GetChildren()]


def _outermost(top: Any) -> list[Any]:
    found = []
    for usd in (prims := iter(Usd.PrimRange(top, Usd.TraverseInstanceProxies()))):
        if usd.GetTypeName() == "PointInstancer":
            found.append(usd)
            prims.PruneChildren()
    return found


def _is_simulated(usd: Any) -> bool:
    names = usd.GetTypeName(), *usd.GetPrimTypeInfo().GetAppliedAPISchemas(), *usd.GetAuthoredPropertyNames()
    return any(name.lower().startswith(("phys", "lunco")) for name in names)


def _holds_simulated(top: Any, seen: set[Any]) -> bool:
    if not top or top in seen:
        return False
    seen.add(top)
    for usd in Usd.PrimRange(top, _EVERY_PRIM):
        targets = usd.GetRelationship("prototypes").GetTargets() if usd.GetTypeName() == "PointInstancer" else ()
        if _is_simulated(usd) or any(_holds_simulated(usd.GetPrimAtPath(path), seen) for path in targets):
            return True
    return False


def _is_in_collider(usd: Any) -> bool:
    while usd and "PhysicsCollisionAPI" not in usd.GetPrimTypeInfo().GetAppliedAPISchemas():
        usd = usd.GetParent()
    return bool(usd)


def _copies(layers: Layers, usd: Any) -> tuple[list[Any], list[tuple[str, Any, Any]]]:
    """The simulated prototypes, and each copy's name, prototype and transform. What only draws costs nothing."""
    instancer = UsdGeom.PointInstancer(usd)
    paths = instancer.GetPrototypesRel().GetTargets()
    prototypes = [usd.GetPrimAtPath(path) for path in paths]
    is_solid = _is_in_collider(usd)
    if not is_solid and not _holds_simulated(usd, set()):
        return [], []
    for path, prototype in zip(paths, prototypes, strict=True):
        if not prototype or usd.GetPath().HasPrefix(path):
            problem = "holds the instancer itself" if prototype else "does not exist"
            raise _refusal(layers, usd, "prototypes", f"names {path}, which {problem}; fix the path", "missing-prim")
    simulated = [it for it in prototypes if it.IsActive() and (is_solid or _holds_simulated(it, set()))]
    lists = _lists(layers, usd)
    indices = list(lists["protoIndices"])
    if not all(0 <= index < len(paths) for index in indices):
        raise _refusal(layers, usd, "protoIndices", f"must each name one of the {len(paths)} prototypes, from 0")
    ids = list(lists["ids"] or range(len(indices)))
    if len(set(ids)) < len(ids):
        raise _refusal(layers, usd, "ids", "has a number twice; give each copy its own")
    edits = usd.GetMetadata("inactiveIds")
    inactive = set(edits.GetAppliedItems() if edits else ())
    turns = lists["orientationsf"] or lists["orientations"]
    copies = []
    for row, (index, number) in enumerate(zip(indices, ids, strict=True)):
        if number not in inactive and prototypes[index] in simulated:
            matrix = Gf.Matrix4d().SetScale(Gf.Vec3d(lists["scales"][row]) if lists["scales"] else Gf.Vec3d(1))
            if turns:
                matrix *= Gf.Matrix4d().SetRotate(Gf.Quatd(turns[row]).GetNormalized())
            name = f"{paths[index].name}_{number}".replace("-", "_")
            if usd.GetChild(name):
                raise _refusal(layers, usd, "prototypes", f"makes a copy named {name}, as a prim here is; rename that")
            copies.append((name, prototypes[index], matrix.SetTranslateOnly(Gf.Vec3d(lists["positions"][row]))))
    return simulated, copies


def _lists(layers: Layers, usd: Any) -> dict[str, Any]:
    lists = {}
    for name, kind in _LISTS.items():
        attribute = usd.GetAttribute(name)
        if attribute.GetNumTimeSamples():
            raise _refusal(layers, usd, name, "is animated, which is not supported; give it one value", "unsupported")
        lists[name] = values = attribute.Get() or kind()
        count = len(lists["protoIndices"])
        if not isinstance(values, kind) or (len(values) != count and (values or name == "positions")):
            message = f"must be a {attribute.GetTypeName()} with one item for each of the {count} protoIndices"
            raise _refusal(layers, usd, name, message)
    for name in _MOTIONS:
        if np.any(usd.GetAttribute(name).Get(Usd.TimeCode.EarliestTime()) or 0):
            message = "is not supported; give the prototype a physics:velocity, or reference each copy"
            raise _refusal(layers, usd, name, message, "unsupported")
    return lists


def _write(layer: Any, usd: Any, prototypes: list[Any], copies: list[tuple[str, Any, Any]]) -> None:
    if not prototypes:
        return
    above, holder = usd, Sdf.CreatePrimInLayer(layer, usd.GetPath())
    while above:  # nothing can be authored inside an instance
        if above.IsInstance():
            Sdf.CreatePrimInLayer(layer, above.GetPath()).instanceable = False
        above = above.GetParent()
    for prototype in prototypes:
        if prototype.GetPath().HasPrefix(usd.GetPath()):  # one that stands elsewhere is also there, as USD draws it
            Sdf.CreatePrimInLayer(layer, prototype.GetPath()).specifier = Sdf.SpecifierClass
    for name, prototype, matrix in copies:
        is_placeable = prototype.GetTypeName() not in ("", "Scope")
        copy = Sdf.PrimSpec(holder, name, Sdf.SpecifierDef, "" if is_placeable else "Xform")
        copy.referenceList.Prepend(Sdf.Reference(primPath=prototype.GetPath()))
        Sdf.AttributeSpec(copy, _PLACE, Sdf.ValueTypeNames.Matrix4d).default = matrix
        own = prototype.GetAttribute("xformOpOrder").Get() if is_placeable else None
        order = [_PLACE, *(str(step) for step in own or () if step != "!resetXformStack!")]
        Sdf.AttributeSpec(copy, "xformOpOrder", Sdf.ValueTypeNames.TokenArray, Sdf.VariabilityUniform).default = order


def check_instancer(prim: Prim) -> None:
    """USD draws nothing under an instancer but its copies, so any other solid there would be a phantom."""
    if prim.type != "PointInstancer":
        return
    for name in _LISTS:
        prim.ask(name)
    copies = prim.reading.layers.copies
    for child in prim.usd.GetChildren():
        spec = copies.GetPrimAtPath(child.GetPath())
        for usd in () if spec and spec.hasReferences else Usd.PrimRange(child, Usd.TraverseInstanceProxies()):
            part = prim.reading.by_path[str(usd.GetPath())]
            if part.body == part.path or (part.is_shape and _is_in_collider(usd)):
                message = f"is under a PointInstancer, but is no prototype; list it in {prim.path}.prototypes"
                raise part.refusal("", f"{message}, or move it out", "unsupported")


def _spec(layers: Layers, usd: Any, name: str) -> Any:
    specs = [*usd.GetProperty(name).GetPropertyStack(), *usd.GetPrimStack()]
    return next(spec for spec in specs if spec.layer != layers.copies)


def _refusal(layers: Layers, usd: Any, name: str, message: str, code: str = "bad-value") -> InputError:
    at = layers.origin(_spec(layers, usd, name)).locate()
    return InputError(error(code, f"{usd.GetPath()}.{name} {message}", at))

"""Finds what a reference or a payload leaves in its layer, though the prim that it takes depends on it.

A reader refuses a target outside the part when it asks for it. That leaves what points into a part, and plain bindings.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from pxr import Sdf, Usd, UsdShade

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.scene.read.accounting import is_simulated
from luncosim_runtime.scene.read.arcs import PARTS, nodes_from
from luncosim_runtime.scene.read.layers import DISPLAY_TYPES
from luncosim_runtime.scene.read.prims import Prim, Reading

_BINDING = "material:binding"
_MEMBERS = ("collection:colliders:includes", "collection:components:includes")
_Opener = Callable[[Any], Any]  # gives the stage that a layer makes by itself


def left_behind(reading: Reading) -> Iterator[Diagnostic]:
    uses, taken = _uses(reading)
    if not uses:
        return
    alone: _Opener = cache(Usd.Stage.Open)
    found: dict[object, Diagnostic] = {}
    for layer, holders in uses.items():
        if all(spec.path in taken[layer] for spec in layer.rootPrims) and not layer.subLayerPaths:
            continue
        for usd in _outside(alone(layer), taken[layer]):
            if problem := next(_lost_with(usd, holders), None):
                found[layer, usd.GetPath()] = problem
    for prim in reading.prims:
        for name in sorted(filter(_may_bind_physics, prim.authored)):
            for spec, problem in _lost_binding(prim, name, alone):
                found.setdefault((spec.layer, spec.path), problem)
    yield from found.values()


def _uses(reading: Reading) -> tuple[dict[Any, dict[Any, list[Prim]]], dict[Any, set[Any]]]:
    """For each referenced layer: the prims that take each of its paths, and every path that is composed from it."""
    uses: dict[Any, dict[Any, list[Prim]]] = {}
    taken: dict[Any, set[Any]] = {}
    for prim in (it for it in reading.prims if it.usd.HasAuthoredReferences() or it.usd.HasAuthoredPayloads()):
        index = prim.usd.ComputeExpandedPrimIndex()
        for node in nodes_from(index.rootNode):
            layer, path = _root_layer(node), node.path.StripAllVariantSelections()
            taken.setdefault(layer, set()).add(path)
            is_direct = node.arcType in PARTS and not node.IsDueToAncestor() and layer != _root_layer(node.parent)
            if is_direct and not reading.layers.is_luncosims(layer):
                uses.setdefault(layer, {}).setdefault(path, []).append(prim)
    return uses, taken


def _root_layer(node: Any) -> Any:
    return node.layerStack.identifier.rootLayer


def _outside(stage: Any, taken: set[Any]) -> Iterator[Any]:
    prims = iter(stage.Traverse(Usd.TraverseInstanceProxies()))
    for usd in prims:
        kind = usd.GetTypeName()
        if usd.GetPath() in taken or DISPLAY_TYPES.fullmatch(kind) or kind.startswith("OmniGraph"):
            prims.PruneChildren()
        elif not ((switch := usd.GetAttribute("physics:jointEnabled")) and switch.Get() is False):
            yield usd


def _lost_with(usd: Any, holders: dict[Any, list[Prim]]) -> Iterator[Diagnostic]:
    """`usd` is left behind."""
    for item in usd.GetAuthoredProperties():
        name = item.GetName()
        is_binding = _binds_physics(item)
        is_wide = is_binding or name in _MEMBERS  # it also reaches all that is below what it names
        for target in [usd.GetPath()] if is_binding else _pointed_at(item):
            tops = [top for top in target.GetPrefixes() if top in holders]
            tops += [top for top in holders if is_wide and top.HasPrefix(target)]
            for top, holder in ((path, it) for path in tops for it in holders[path]):
                here = target.ReplacePrefix(top, holder.usd.GetPath()) if target.HasPrefix(top) else holder.path
                if str(here) not in holder.reading.by_path:
                    continue
                if is_binding:
                    if not _needs_material(holder):
                        continue
                    what = f"{item.GetPath()} binds a physics material to {top}"
                    fix = f"bind it inside {top}, or give {holder.path} a {_BINDING}:physics"
                else:
                    # To take a wheel by itself is to ask for one with no motor.
                    if _is_replaced(usd, holder) or (name == "lunco:motor:drivenWheel" and target == top):
                        continue
                    what = f"{item.GetPath()} names {target}"
                    fix = (
                        f'move it into {top}, or write def {usd.GetTypeName() or "Scope"} "{usd.GetName()}" anew '
                        f"in {holder.path} (with active = false to run without it)"
                    )
                message = f"{what}, but is left behind, as {holder.path} takes only {top} from its layer; {fix}"
                yield error("left-behind", message, holder.reading.layers.origin(item.GetPropertyStack()[0]).locate())


def _pointed_at(item: Any) -> list[Any]:
    """The prims that a wire or a simulated relationship names."""
    name, is_port = item.GetName(), item.GetName().startswith(("inputs:", "outputs:"))
    if isinstance(item, Usd.Attribute):
        return [path.GetPrimPath() for path in item.GetConnections()] if is_port else []
    if name in _MEMBERS:
        collection = Usd.CollectionAPI(item.GetPrim(), name.split(":")[1])
        rules = collection.ComputeMembershipQuery().GetAsPathExpansionRuleMap()
        return [path.GetPrimPath() for path, rule in rules.items() if rule != Usd.Tokens.exclude]
    # A part's own ground takes its filter with it.
    is_ground = name == "physics:filteredPairs" and "PhysicsRigidBodyAPI" not in item.GetPrim().GetAppliedSchemas()
    is_idle = is_port or is_ground or name.startswith("collection:") or not is_simulated(name)
    return [] if is_idle else [path.GetPrimPath() for path in item.GetTargets()]


def _is_replaced(usd: Any, holder: Prim) -> bool:
    """Whether a layer above the part has a prim of that name and type in it."""
    own = holder.usd.GetChild(usd.GetName())
    if not own or own.GetTypeName() != (usd.GetTypeName() or "Scope"):
        return False
    theirs = usd.GetStage().GetUsedLayers()
    return any(spec.typeName and spec.layer not in theirs for spec in own.GetPrimStack())


def _may_bind_physics(name: str) -> bool:
    """Physics falls back on a binding that has no purpose."""
    return name == _BINDING or (name.startswith(f"{_BINDING}:collection:") and name.count(":") == 3)


def _binds_physics(item: Any) -> bool:
    name = item.GetName()
    is_binding = _may_bind_physics(name) or name.startswith((f"{_BINDING}:physics", f"{_BINDING}:collection:physics:"))
    if not is_binding or not isinstance(item, Usd.Relationship):
        return False
    return any(_is_physical(item.GetStage(), path) for path in item.GetTargets())


def _is_physical(stage: Any, path: Any) -> bool:
    if not path.IsPrimPath() or not (usd := stage.GetPrimAtPath(path)):
        return False
    return "PhysicsMaterialAPI" in usd.GetAppliedSchemas() or bool(usd.GetAuthoredPropertiesInNamespace("physics"))


def _needs_material(prim: Prim) -> bool:
    """Whether a collider at or below it has no binding for physics, which would win over a plain one."""
    for shape in [prim] if prim.is_shape else prim.shapes_below():
        above: Prim | None = shape
        while above and above.schemas.isdisjoint(("PhysicsCollisionAPI", "LunCoTerrainAPI")):
            above = above.parent
        if above:
            material, binding = UsdShade.MaterialBindingAPI(shape.usd).ComputeBoundMaterial("physics")
            if not (material and "physics" in binding.SplitName()):
                return True
    return False


def _lost_binding(prim: Prim, name: str, alone: _Opener) -> Iterator[tuple[Any, Diagnostic]]:
    binding, layers = prim.usd.GetRelationship(name), prim.reading.layers
    spec = next((it for it in binding.GetPropertyStack() if it.HasInfo("targetPaths")), None) if binding else None
    if not isinstance(spec, Sdf.RelationshipSpec) or layers.is_luncosims(spec.layer):
        return
    written = list(spec.targetPathList.GetAppliedItems())
    if len(binding.GetTargets()) >= len(written):
        return
    index = prim.usd.ComputeExpandedPrimIndex()
    sources = (_root_layer(node) for node in nodes_from(index.rootNode) if spec.layer in node.layerStack.layers)
    material = next((path for layer in sources for path in written if _is_physical(alone(layer), path)), None)
    if material and _needs_material(prim):
        message = (
            f"{prim.path}.{name} loses the physics material {material}, as it names what is outside the prim that is "
            f"referenced; move that inside, or give the part a {_BINDING}:physics in the scene"
        )
        yield spec, error("left-behind", message, layers.origin(spec).locate())

"""Finds the physics material that is bound to a shape, and reads it."""

from pxr import UsdShade

from luncosim_runtime.scene.mechanics import MIXINGS, Material
from luncosim_runtime.scene.read.prims import Prim

_BINDING = "material:binding:physics"


def bound_material(prim: Prim) -> Prim | None:
    """By UsdShade's rules of purpose, strength and collections."""
    direct: list[Prim] = []
    holder: Prim | None = prim
    while holder and not direct:
        direct, holder = holder.targets(_BINDING), holder.parent
    if direct and direct[0].type != "Material":  # UsdShade would pass over it
        found: Prim | None = direct[0]
    else:
        usd = UsdShade.MaterialBindingAPI(prim.usd).ComputeBoundMaterial("physics")[0].GetPrim()
        found = prim.reading.by_path.get(str(usd.GetPath())) if usd else None
        if usd and not found and "PhysicsMaterialAPI" in usd.GetAppliedSchemas():
            message = f"is bound to {usd.GetPath()}, which is in a class, an `over` or another prototype; move it out"
            raise prim.refusal("", message, "missing-prim")
    return found if found and ("PhysicsMaterialAPI" in found.schemas or found.names_in("physics:")) else None


def read_material(material: Prim | None) -> Material:
    if material is None:
        return Material()
    dynamic = material.number("physics:dynamicFriction", 0.0, least=0)
    static = max(dynamic, material.number("physics:staticFriction", 0.0, least=0))
    mixings = (
        material.choice(f"physxMaterial:{name}CombineMode", MIXINGS[0], MIXINGS) for name in ("friction", "restitution")
    )
    return Material(static, dynamic, material.number("physics:restitution", 0.0, least=0), *mixings)

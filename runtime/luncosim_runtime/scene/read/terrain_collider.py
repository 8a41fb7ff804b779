"""Reads the one collider that all the `dem` layers make."""

from luncosim_runtime.scene.mechanics import Collider, Pose, Shape
from luncosim_runtime.scene.read.materials import bound_material, read_material, refuse_lost_materials
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.terrain import is_dem_layer

_ENABLED = "physics:collisionEnabled"
_SHAPE = Shape("terrain", Pose((0.0, 0.0, 0.0), ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))))


def terrain_colliders(reading: Reading, taken: set[str]) -> list[Collider]:
    """It has the name of the terrain prim above the layers, or else of the first. `taken` are other colliders."""
    layers = reading.each(reading.prims, lambda prim: prim if is_dem_layer(prim) else None)
    return reading.each(layers[:1], lambda first: _collider(first, layers, taken))


def _collider(first: Prim, layers: list[Prim], taken: set[str]) -> Collider:
    materials = []
    for layer in layers:
        if layer.body:
            raise layer.refusal("", f"is terrain on {layer.body}, which moves; put it outside every rigid body")
        refuse_lost_materials(layer, bound := bound_material(layer))
        materials.append(read_material(bound))
        if materials[-1] != materials[0]:
            message = f"has another physics material than {first.path}, which is not supported; bind one to both"
            raise layer.refusal("", message, "unsupported")
    owner: Prim | None = first
    while owner and ("LunCoTerrainAPI" not in owner.schemas or owner.path in taken):
        owner = owner.parent
    named = owner or first
    for prim in (named, *layers):
        if not prim.flag(_ENABLED, True):
            message = f"is not supported on terrain; name {named.path} in a body's physics:filteredPairs"
            raise prim.refusal(_ENABLED, message, "unsupported")
    return Collider(named.path, "", _SHAPE, materials[0], 0.0, "", named.origin())

"""Checks the collections that physics reads. USD takes one that is misnamed, or whose members are, as empty."""

from pxr import Sdf

from luncosim_runtime.scene.read.materials import is_physical
from luncosim_runtime.scene.read.prims import Prim

_BINDINGS = "material:binding:collection:"
_KEYS = ("includes", "excludes", "expansionRule", "includeRoot")


def check_collections(prim: Prim) -> None:
    seen: set[tuple[str, str]] = set()
    if prim.type == "PhysicsCollisionGroup":
        _check_members(prim, "colliders", seen)
        for name in prim.names_in("collection:"):
            if (prim.path, name.rpartition(":")[0] or name) not in seen and prim.opinion(f"collection:{name}"):
                message = "is not read, as a group's members are its collection:colliders; rename it"
                raise prim.refusal(f"collection:{name}", message, "unknown-attribute")
    if "CollectionAPI:components" in prim.schemas:
        _check_targets(prim, "collection:components:excludes", seen)
    for name in prim.names_in(_BINDINGS):
        _check_binding(prim, name, seen)


def _check_binding(prim: Prim, suffix: str, seen: set[tuple[str, str]]) -> None:
    name, (purpose, _, _) = _BINDINGS + suffix, suffix.rpartition(":")
    paths, known = _paths(prim, name), prim.reading.by_path
    materials = [path for path in paths if not path.IsPropertyPath()]
    has_physics = any(str(path) in known and is_physical(known[str(path)]) for path in materials)
    if not paths or not (purpose == "physics" or (has_physics and not purpose)):
        return
    if [path.IsPropertyPath() for path in paths] != [True, False]:
        raise prim.refusal(
            name, "must name a collection and then a material; write [</Prim.collection:name>, </Material>]"
        )
    if str(paths[1]) not in known:
        raise prim.missing(name, str(paths[1]))
    owner, collection = _collection(prim, name, paths[0])
    _check_members(owner, collection, seen)
    if not any(owner.opinion(f"collection:{collection}:{key}") for key in ("includes", "includeRoot")):
        raise prim.refusal(name, f"names a collection with no members; author collection:{collection}:includes")


def _collection(prim: Prim, name: str, path: Sdf.Path) -> tuple[Prim, str]:
    owner = prim.reading.by_path.get(str(path.GetPrimPath()))
    if not owner:
        raise prim.missing(name, str(path.GetPrimPath()))
    collection = path.name.removeprefix("collection:")
    is_built_in = owner.type == "PhysicsCollisionGroup" and collection == "colliders"
    if collection == path.name or not (is_built_in or f"CollectionAPI:{collection}" in owner.schemas):
        applied = [it.partition(":")[2] for it in sorted(owner.schemas) if it.startswith("CollectionAPI:")]
        fix = f'add "CollectionAPI:{collection}" to the apiSchemas of {owner.path}'
        fix = f"name {owner.path}.collection:{applied[0]}, or {fix}" if applied else fix
        raise prim.refusal(name, f"names {path}, which is no collection; {fix}", "missing-prim")
    return owner, collection


def _check_members(owner: Prim, collection: str, seen: set[tuple[str, str]]) -> None:
    if (owner.path, collection) in seen:
        return
    seen.add((owner.path, collection))
    prefix = f"collection:{collection}:"
    for key in owner.names_in(prefix):
        if key not in _KEYS and owner.opinion(prefix + key):
            fix = owner.reading.advise(key, _KEYS, f"list the members in {prefix}includes")
            raise owner.refusal(prefix + key, f"is not read; {fix}", "unknown-attribute")
    for key in _KEYS[:2]:
        _check_targets(owner, prefix + key, seen)


def _check_targets(owner: Prim, name: str, seen: set[tuple[str, str]]) -> None:
    for path in _paths(owner, name):
        if path.IsPropertyPath():
            _check_members(*_collection(owner, name, path), seen)
        elif not _is_on_stage(owner, path) and not owner.passes_over(name, str(path)):
            raise owner.missing(name, str(path))


def _paths(prim: Prim, name: str) -> list[Sdf.Path]:
    if name not in prim.authored:
        return []
    if not (relationship := prim.usd.GetRelationship(name)):
        raise prim.refusal(name, "is an attribute; make it a `rel`")
    return prim.paths(name, relationship.GetTargets)


def _is_on_stage(prim: Prim, path: Sdf.Path) -> bool:
    """A member may be switched off, alone or with a prim above it."""
    stage = prim.usd.GetStage()
    found = [stage.GetPrimAtPath(above) for above in path.GetPrefixes()]
    return all(usd and usd.IsDefined() for usd in found) or any(usd and not usd.IsActive() for usd in found)

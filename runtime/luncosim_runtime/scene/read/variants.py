"""Finds a variant selection that selects nothing, and a selected variant's opinion that a stronger one hides."""

from collections.abc import Iterator, Mapping
from typing import Any

from pxr import Pcp, Sdf, Usd

from luncosim_core.diagnostics import Diagnostic, advice, error
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.read.arcs import nodes_from, specs_at
from luncosim_runtime.scene.read.layers import Layers
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.specs import LOOKS, first_simulated

_LISTS = ("connectionPaths", "targetPaths")
_ACTIVE = ""  # stands for a prim's `active` among the names of its properties


def check_selections(prim: Prim) -> None:
    """USD composes nothing for a set or a choice that does not exist, and does not say so."""
    if not prim.usd.HasAuthoredMetadata("variantSelection"):
        return
    layers, sets = prim.reading.layers, prim.usd.GetVariantSets()
    stack, names = prim.usd.GetPrimStack(), sets.GetNames()
    strongest = {name: spec for spec in reversed(stack) for name in spec.variantSelections.keys()}  # noqa: SIM118
    for name, spec in strongest.items():
        choice = spec.variantSelections[name]
        choices = sets.GetVariantSet(name).GetVariantNames()
        if not choice or (name in names and choice in choices):
            continue
        if choices and choice not in choices:
            problem = f"which does not exist; use one of {', '.join(choices)}"
        elif layers.is_luncosims(spec.layer) or _may_come(prim, name):
            continue
        elif choices:
            problem = f'but does not list that set; add `prepend variantSets = "{name}"`'
        else:
            usable = {it.lower(): it for it in names if it != name}
            fix = advice(usable.get(name.lower(), name), usable.values(), "select it on the prim that has the set")
            problem = f"but has no such variant set; {fix}"
        raise prim.refusal("", f"selects {name} = {choice!r}, {problem}", "bad-composition", layers.origin(spec))


def _may_come(prim: Prim, name: str) -> bool:
    """Whether a variant that is not selected, or a layer that did not load, could give the prim this set."""
    target = prim.usd.GetPath()
    if any(target.HasPrefix(it.rootSite.path) for it in prim.reading.layers.stage.GetCompositionErrors()):
        return True
    return any(
        block.hasReferences or block.hasPayloads or (is_there and name in block.variantSets)
        for block, is_there in unselected_blocks(prim, prim.path)
    )


def unselected_blocks(above: Prim | None, path: str) -> Iterator[tuple[Any, bool]]:
    """What other choices, at or above a prim, say on the way to a path, and whether each is for that path itself."""
    while above:
        steps = path.removeprefix(above.path).split("/")[1:]
        composed = above.usd.GetPrimStack()
        pending = [(block, 0) for spec in composed for block in _choices(spec) if block not in composed]
        while pending:
            block, depth = pending.pop()
            yield block, depth == len(steps)
            pending += ((nested, depth) for nested in _choices(block))
            if depth < len(steps) and steps[depth] in block.nameChildren:
                pending.append((block.nameChildren[steps[depth]], depth + 1))
        above = above.parent


def refuse_unselected(prim: Prim) -> None:
    """With no selection USD composes none of the choices. An empty selection says that this is meant."""
    if not prim.usd.HasVariantSets() or prim.path in prim.reading.unread:
        return
    layers, stack, sets = prim.reading.layers, prim.usd.GetPrimStack(), prim.usd.GetVariantSets()
    for name in sets.GetNames():
        if sets.GetVariantSelection(name) or any(name in spec.variantSelections for spec in stack):
            continue
        for spec in (it for it in stack if name in it.variantSets and not layers.is_luncosims(it.layer)):
            if lost := _first_held([variant.primSpec for variant in spec.variantSets[name].variantList]):
                choices = sets.GetVariantSet(name).GetVariantNames()
                message = (
                    f"selects nothing for its variant set {name}, so {lost} is lost; write "
                    f'variants = {{string {name} = "{choices[0]}"}} with one of {", ".join(choices)}, or "" for none'
                )
                raise prim.refusal("", message, "bad-composition", layers.origin(spec))


def _first_held(blocks: list[Any]) -> str:
    for block in blocks:
        if name := first_simulated(block):
            return name
        inner = [it for it in block.nameChildren if it.name not in LOOKS]
        blocks += [*inner, *_choices(block)]
    return ""


def _choices(spec: Any) -> list[Any]:
    return [variant.primSpec for its in spec.variantSets.values() for variant in its.variantList]


def hidden_variants(reading: Reading, variants: Mapping[str, str]) -> Iterator[Diagnostic]:
    """A scene may override a part's variant, but not one that a run asks for, nor one in the same block."""
    layers = reading.layers
    varied: set[str] = set()
    prims = [(prim.usd, prim.asked) for prim in reading.prims]
    prims += [(layers.stage.GetPrimAtPath(path), set()) for path in layers.inactive_prims()]
    for usd, asked in prims:
        path = str(usd.GetPath())
        if path.rpartition("/")[0] in varied or usd.HasVariantSets():
            varied.add(path)
            yield from dict.fromkeys(_hidden_on(layers, usd, asked, variants))


def _hidden_on(layers: Layers, usd: Any, asked: set[str], variants: Mapping[str, str]) -> Iterator[Diagnostic]:
    index = usd.ComputeExpandedPrimIndex() if usd.IsInstanceProxy() else usd.GetPrimIndex()
    for node in (node for node in nodes_from(index.rootNode) if node.arcType == Pcp.ArcTypeVariant):
        name, choice = node.GetPathAtIntroduction().GetVariantSelection()
        owner = usd.GetPath().GetPrefixes()[-1 - node.GetDepthBelowIntroduction()]
        is_chosen = f"{owner}:{name}" in variants
        # A variant may refine the one that it is nested in, and the part that it references.
        inside = [block for below in nodes_from(node) for block in specs_at(below)]
        for block in inside:
            if layers.is_luncosims(block.layer) and not is_chosen:
                continue
            for key in (*(it.name for it in block.properties if it.name in asked), *[_ACTIVE] * block.HasActive()):
                spec = block.properties[key] if key else block
                stack = _stack(usd, key)
                winner = next((it for it in stack[: stack.index(spec)] if _overrules(it, spec)), None)
                if not winner or _agrees(winner, spec) or layers.origin(winner).file == COMMAND_LINE:
                    continue
                holder = winner.owner if key else winner
                is_direct = block.layer in node.layerStack.layers and str(block.path).startswith(str(node.path))
                is_beside = holder.path == node.path.StripAllVariantSelections() and (
                    holder.layer == block.layer if is_direct else _defines(holder.layer, node)
                )
                if holder in inside or not (is_beside or is_chosen):
                    continue
                if is_direct or _depends_on_choice(usd, key, winner, owner, name):
                    subject = f"{usd.GetPath()}.{key}" if key else f"{usd.GetPath()} has an `active` that"
                    message = (
                        f"{subject} is set here, which hides what the variant {name}={choice} gives it; "
                        "remove this, or move it into the variants that should have it"
                    )
                    yield error("hidden-opinion", message, layers.origin(winner).locate())


def _defines(layer: Any, variant: Any) -> bool:
    return bool(layer.GetObjectAtPath(variant.GetPathAtIntroduction()))


def _depends_on_choice(usd: Any, key: str, winner: Any, owner: Any, name: str) -> bool:
    """A value that every choice's part has alike is only a default, which a scene may override."""

    def under(prim: Any) -> Any:
        said = (it for it in _stack(prim, key) if it != winner)
        return next((it for it in said if not key or any(map(it.HasInfo, ("default", *_LISTS)))), None)

    stage, ours = usd.GetStage(), under(usd)
    for choice in stage.GetPrimAtPath(owner).GetVariantSet(name).GetVariantNames():
        session = Sdf.Layer.CreateAnonymous()
        session.TransferContent(stage.GetSessionLayer())
        Sdf.CreatePrimInLayer(session, owner).variantSelections[name] = choice
        other = Usd.Stage.OpenMasked(stage.GetRootLayer(), session, Usd.StagePopulationMask([usd.GetPath()]))
        prim = other.GetPrimAtPath(usd.GetPath())
        if prim and prim.IsDefined() and not ((theirs := under(prim)) and _agrees(theirs, ours)):
            return True
    return False


def _stack(usd: Any, key: str) -> list[Any]:
    if key == _ACTIVE:
        return [spec for spec in usd.GetPrimStack() if spec.HasActive()]
    return list(usd.GetProperty(key).GetPropertyStack()) if usd.HasProperty(key) else []


def _overrules(stronger: Any, spec: Any) -> bool:
    if isinstance(spec, Sdf.PrimSpec):
        return True
    if spec.HasInfo("default") and (stronger.HasInfo("default") or _items(stronger, "connectionPaths")):
        return True
    return any(spec.HasInfo(key) and stronger.HasInfo(key) and stronger.GetInfo(key).isExplicit for key in _LISTS)


def _items(spec: Any, key: str) -> list[Any]:
    return list(spec.GetInfo(key).GetAddedOrExplicitItems()) if spec.HasInfo(key) else []


def _agrees(one: Any, other: Any) -> bool:
    if isinstance(one, Sdf.PrimSpec):
        return bool(one.active == other.active)
    values = [spec.default if isinstance(spec, Sdf.AttributeSpec) else None for spec in (one, other)]
    return bool(values[0] == values[1]) and all(_items(one, key) == _items(other, key) for key in _LISTS)

"""Applies `--variant` and `--set` as the stage's strongest opinions. One that would change nothing is an error."""

import ast
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pxr import Sdf, Tf, Usd

from luncosim_core.dates import is_date, is_epoch
from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error
from luncosim_runtime.scene.read.prims import Prim, Reading

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_UNPARSED = (
    ValueError,
    TypeError,
    SyntaxError,
    KeyError,
    OverflowError,
    RecursionError,
    MemoryError,
    Tf.ErrorException,
)


def choose_variants(stage: Any, variants: Mapping[str, str]) -> dict[str, str]:
    """Returns the scene's own choices, where they differ."""
    usual = {}
    # All are authored before any is checked: one choice may bring in, or take away, what another names.
    for target, choice in variants.items():
        path, _, name = target.partition(":")
        if _is_prim_path(path) and name.isidentifier():
            with suppress(Tf.ErrorException, ValueError):
                Sdf.CreatePrimInLayer(stage.GetSessionLayer(), path).variantSelections[name] = choice
    for target, choice in variants.items():
        option = f"--variant {target}"
        path, _, name = target.partition(":")
        prim = _prim(stage, path, option)
        sets = prim.GetVariantSets()
        if name not in sets.GetNames():
            fix = advice(name, sets.GetNames(), f"it has {', '.join(sets.GetNames()) or 'none'}")
            raise _refusal(option, f"{path} has no variant set {name!r}; {fix}")
        choices = sets.GetVariantSet(name).GetVariantNames()
        if choice not in choices:
            raise _refusal(option, f"there is no choice {choice!r}; use one of {', '.join(choices)}")
        stack = [it for it in prim.GetPrimStack() if it.layer != stage.GetSessionLayer()]
        usual[target] = next((it.variantSelections[name] for it in stack if name in it.variantSelections), choice)
    return {target: choice for target, choice in usual.items() if choice != variants[target]}


def set_values(stage: Any, values: Mapping[str, str], layer: Any = None) -> list[str]:
    """Returns the targets that the stage did not have."""
    stage.SetEditTarget(layer or stage.GetSessionLayer())
    added = []
    for target, text in values.items():
        option = f"--set {target}"
        path, _, name = target.partition(".")
        prim = _prim(stage, path, option)
        if not Sdf.Path.IsValidNamespacedIdentifier(name):
            raise _refusal(option, "this names no attribute; write /Prim.attribute=value")
        attribute = prim.GetAttribute(name)
        if attribute and attribute.IsCustom():  # an earlier reading may have added it, with another type
            prim.RemoveProperty(name)
            attribute = prim.GetAttribute(name)
        if attribute and attribute.GetConnections():
            raise _refusal(option, "this port is wired, so a value would have no effect; set its source")
        if name.endswith(":epochJd") and is_date(text):
            raise _refusal(option, f"this takes a Julian date; for a date in UTC, set {target.removesuffix('Jd')}")
        try:
            if not attribute:
                attribute = prim.CreateAttribute(name, _type_of(name, text))
                added.append(target)
            attribute.Set(_parse(text, attribute.GetTypeName()))
        except _UNPARSED:
            kind = attribute.GetTypeName() if attribute else "value"
            raise _refusal(option, f"{text!r} is not a finite {kind}; give a value of that type") from None
    return added


def check_values_were_read(reading: Reading, values: Mapping[str, str]) -> list[Diagnostic]:
    found = []
    for target in values:
        path, _, name = target.partition(".")
        prim = reading.by_path.get(path)
        if not prim or name not in prim.asked:
            fix = _instead(prim, name) if prim else "set it on a prim that is simulated"
            found.append(error("bad-option", f"the simulation does not read this; {fix}", Location(f"--set {target}")))
    return found


def _instead(prim: Prim, name: str) -> str:
    if name == "physics:density" and "physics:mass" in prim.asked:
        return f"the prim's physics:mass overrules it, so set that, or add --set {prim.path}.physics:mass=0"
    if f"physics:{name}" in prim.asked:
        return f"did you mean physics:{name}?"
    is_input = ":" not in name and ("LunCoProgramAPI" in prim.schemas or f"inputs:{name}" in prim.authored)
    otherwise = f"a model's parameter is written inputs:{name}" if is_input else "set it on a prim that uses it"
    return advice(name, prim.asked, otherwise)


def own_value(stage: Any, target: str) -> Any:
    """Before any is set. None if the scene has none."""
    path, _, name = target.partition(".")
    prim = stage.GetPrimAtPath(path) if _is_prim_path(path) and Sdf.Path.IsValidNamespacedIdentifier(name) else None
    with suppress(*_UNPARSED):
        return prim.GetAttribute(name).Get() if prim and prim.HasAttribute(name) else None
    return None


def numbers_in(text: str) -> list[float]:
    """Of one number or a vector. Empty for anything else."""
    with suppress(ValueError):
        numbers = [float(it) for it in text.strip("()[] ").split(",")]
        return numbers if all(map(math.isfinite, numbers)) else []
    return []


def _is_prim_path(path: str) -> bool:
    return path.startswith("/") and all(map(Sdf.Path.IsValidIdentifier, path[1:].split("/")))


def _prim(stage: Any, path: str, option: str) -> Any:
    prim = stage.GetPrimAtPath(path) if _is_prim_path(path) else None
    if prim and not prim.IsActive():
        raise _refusal(option, f"{path} is not active, so this would have no effect; set active = true")
    if not prim or not prim.IsDefined():
        paths = (str(prim.GetPath()) for prim in stage.Traverse(Usd.TraverseInstanceProxies()))
        raise _refusal(option, f"there is no prim {path}; {advice(path, paths, 'give its full path')}")
    if prim.IsInstanceProxy():
        raise _refusal(option, f"{path} is inside an instance, which cannot differ; set instanceable = false")
    return prim


def _type_of(name: str, text: str) -> Any:
    if text.lower() in ("true", "false"):
        return Sdf.ValueTypeNames.Bool
    if name.startswith(("inputs:", "outputs:", "lunco:param:")):
        return Sdf.ValueTypeNames.Double
    if is_epoch(name):
        return Sdf.ValueTypeNames.String
    if text.isidentifier():
        return Sdf.ValueTypeNames.Token
    return Sdf.ValueTypeNames.Double3 if "," in text else Sdf.ValueTypeNames.Double


def _parse(text: str, kind: Any) -> Any:
    example = kind.defaultValue
    if isinstance(example, str | Sdf.AssetPath):
        return text
    if isinstance(example, bool):
        return _BOOLEANS[text.lower()]
    if not isinstance(example, int | float):
        items = ast.literal_eval(text)
        if not isinstance(items, tuple | list) or not (kind.isArray or len(items) > 1):  # Gf would repeat one number
            raise ValueError(text)
        return type(example)(items) if kind.isArray else type(example)(*items)
    number = float(_BOOLEANS.get(text.lower(), text))
    if not math.isfinite(number) or (isinstance(example, int) and not number.is_integer()):
        raise ValueError(text)
    return type(example)(number)


def _refusal(option: str, message: str) -> InputError:
    return InputError(error("bad-option", message, Location(option)))

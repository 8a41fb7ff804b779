"""Reads programs, ports with their wires, and event prims."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from msgspec.structs import replace
from pxr import Sdf

from luncosim_core.readings import Direction, EventSeverity
from luncosim_runtime.scene.mission import DEFAULT_TOLERANCE, AuthoredPort, EventPrim, PortAddress, ProgramPrim
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.program_forms import CLASS, FILES, START_TIME, TIMEOUT, TOLERANCE, ProgramForm, Setting
from luncosim_runtime.scene.read.arcs import is_new_to_part
from luncosim_runtime.scene.read.layers import DISPLAY_TYPES
from luncosim_runtime.scene.read.prims import Prim

DEFAULT_TIMEOUT_S = 30.0
_NAMESPACES: dict[str, Direction] = {"inputs": "in", "outputs": "out"}
_ASSET, _CODE, _PERIOD = "info:sourceAsset", "info:sourceCode", "lunco:program:communicationPeriod"
_TREE = ".btxml"
_INLINE = ".rhai"  # what source that is written in the scene is taken for


class Source(NamedTuple):
    file: Path
    text: str | None  # inline source, which starts at `origin`
    origin: Origin
    owner: str

    @property
    def is_tree(self) -> bool:
        return self.file.suffix == _TREE if self.text is None else self.text.lstrip().startswith("<")


def read_source_of(prim: Prim) -> Source | None:
    return prim.reading.once(_read_source)(prim)


def _read_source(prim: Prim) -> Source | None:
    if "LunCoProgramAPI" not in prim.schemas:
        suffix = "" if DISPLAY_TYPES.fullmatch(prim.type) else Path(_address(prim)).suffix
        if suffix and (suffix == _TREE or any(suffix in form.suffixes for form in _forms(prim, suffix))):
            raise prim.refusal(_ASSET, "would never run; apply LunCoProgramAPI to the prim")
        return None
    implied = "sourceCode" if prim.text(_CODE) else "id" if prim.text("info:id") else "sourceAsset"
    implied = "sourceAsset" if _address(prim) else implied
    source = prim.choice("info:implementationSource", implied, ("sourceAsset", "sourceCode", "id"))
    for name in (_ASSET, _CODE):
        if name != f"info:{source}" and prim.value(name) and "info:implementationSource" not in prim.authored:
            raise prim.refusal(name, f"would never run, as the prim has an info:{source} too; keep one")
    prim.ask("info:id")
    if source == "id":  # a built-in that only draws
        return None
    text = prim.text(_CODE) if source == "sourceCode" else None
    origin = prim.origin(_ASSET if text is None else _CODE)
    file = _source_file(prim, origin) if text is None else Path(origin.file)
    return Source(file, text, origin, prim.parent.path if prim.parent and prim.type in ("Scope", "") else prim.path)


def read_program(prim: Prim) -> ProgramPrim | None:
    source = read_source_of(prim)
    if not source or source.is_tree:
        return None
    file, text, origin, owner = source
    form = _form(prim, file.suffix) if text is None else next(it for it in prim.reading.forms(_INLINE) if it.is_script)
    opinions = [] if form.is_script else prim.usd.GetAttribute(_ASSET).GetPropertyStack()
    period_s, period_origin = (None, origin) if form.is_script else read_period(prim)
    has_start = START_TIME in form.shared and prim.value(START_TIME) is not None
    return ProgramPrim(
        path=prim.path,
        kind=form.name,
        is_script=form.is_script,
        file=file,
        text=text,
        class_name=prim.text(CLASS) if CLASS in form.shared else "",
        owner=owner,
        period_s=period_s,
        tolerance=(read_tolerance(prim) or DEFAULT_TOLERANCE) if TOLERANCE in form.shared else 0.0,
        timeout_s=prim.number(TIMEOUT, DEFAULT_TIMEOUT_S, least=1e-3) if TIMEOUT in form.shared else 0.0,
        origin=origin,
        period_origin=period_origin,
        swap_origin=origin if sum(spec.HasDefaultValue() for spec in opinions) > 1 else None,
        sampled=read_sampled(prim),
        start_time_s=prim.number(START_TIME, 0.0) if has_start else None,
        has_connectors=form.has_connectors,
        files=_files(prim) if FILES in form.shared else (),
        settings=tuple((name, _setting(prim, name, default)) for name, default in form.settings.items()),
    )


def _forms(prim: Prim, suffix: str) -> Sequence[ProgramForm]:
    try:
        return prim.reading.forms(suffix)
    except ValueError as problem:
        raise prim.refusal(_ASSET, f"is a {suffix} program, and {problem}", "bad-kind") from None


def _form(prim: Prim, suffix: str) -> ProgramForm:
    forms = _forms(prim, suffix)
    choices = {it.chosen_by: it for it in forms if it.chosen_by and (suffix in it.suffixes or not it.suffixes)}
    for name in dict.fromkeys(name for name, _ in choices):
        if prim.value(name) is not None:
            return choices[name, prim.choice(name, "", [value for other, value in choices if other == name])]
    if taking := [form for form in forms if suffix in form.suffixes]:
        return taking[0]
    known = ", ".join(sorted({it for form in forms for it in form.suffixes} | {_TREE}))
    others = "".join(f', or set {name} = "{value}"' for name, value in choices)
    what = f"is a {suffix} program, which is not supported" if suffix else "has no suffix to tell its kind by"
    raise prim.refusal(_ASSET, f"{what}; use one of {known}{others}", "unsupported")


def _setting(prim: Prim, name: str, default: Setting | tuple[str, ...]) -> Setting:
    if isinstance(default, tuple):
        return prim.choice(name, default[0], default)
    if isinstance(default, str):
        return prim.text(name, default)
    return prim.flag(name, default) if isinstance(default, bool) else prim.number(name, default)


def _files(prim: Prim) -> tuple[Path, ...]:
    if not isinstance(listed := prim.value(FILES), Sdf.AssetPathArray | None):
        raise prim.refusal(FILES, f"is no list of assets; write `asset[] {FILES} = [@table.csv@]`")
    return tuple(prim.resolve(FILES, item.authoredPath, prim.origin(FILES)) for item in listed or ())


def read_period(prim: Prim) -> tuple[float | None, Origin]:
    return None if prim.value(_PERIOD) is None else prim.number(_PERIOD, 0.0), prim.origin(_PERIOD)


def read_sampled(prim: Prim) -> bool:
    return prim.flag("lunco:program:sampled", False)


def read_tolerance(prim: Prim) -> float | None:
    return prim.number(TOLERANCE, 0.0, least=1e-13) or None


def read_event(prim: Prim) -> EventPrim | None:
    if prim.type != "LunCoEvent":
        return None
    trigger = prim.usd.GetAttribute("inputs:trigger")
    sources = connections_of(prim, trigger) if trigger else []
    if not sources:
        raise prim.refusal(
            "inputs:trigger", "is not wired, so the event can never fire; connect it", "unconnected-input"
        )
    name = prim.text("lunco:event:name")
    if not name:
        raise prim.refusal("lunco:event:name", "is missing; name the event")
    return EventPrim(
        path=prim.path,
        name=name,
        source=str(sources[0].GetPrimPath()),
        severity=prim.choice("lunco:event:severity", "info", get_args(EventSeverity)),
        latched=prim.flag("lunco:event:latched", False),
        qualification_s=prim.number("lunco:event:qualificationTime", 0.0, least=0),
        origin=prim.origin(),
    )


def read_ports(prim: Prim) -> list[AuthoredPort]:
    names = [(space, name) for space in _NAMESPACES for name in prim.names_in(f"{space}:")]
    if DISPLAY_TYPES.fullmatch(prim.type):  # only the Sun's angles do more than change a picture
        names = [(space, name) for space, name in names if prim.type == "DistantLight" and name.startswith("sun_")]
    named = (_read_port(prim, space, name) for space, name in names)
    # An element that is authored by itself sorts after its array, and so beats it.
    ports = list({port.address: port for elements in named for port in elements}.values())
    for kind in ("factor", "offset"):
        for name in prim.names_in(f"lunco:{kind}:"):
            if ports and all(port.address.name != name for port in ports):
                raise prim.refusal(f"lunco:{kind}:{name}", "scales no port of this prim; fix its name", "missing-port")
    return ports


def _read_port(prim: Prim, namespace: str, name: str) -> list[AuthoredPort]:
    full_name = f"{namespace}:{name}"
    attribute = prim.usd.GetAttribute(full_name)
    if not attribute:
        raise prim.refusal(full_name, "is a relationship; write a wire as `float inputs:x.connect = <...>`")
    sources = tuple(_source(prim, full_name, path) for path in connections_of(prim, attribute))
    factor, offset = f"lunco:factor:{name}", f"lunco:offset:{name}"
    scaled = bool(sources) and (prim.value(factor) is not None or prim.value(offset) is not None)
    if len(sources) > 1 and prim.type == "LunCoEvent":
        raise prim.refusal(full_name, "has several sources; give each an event prim of its own, with the same name")
    if len(sources) > 1 and prim.number(offset, 0.0) and not prim.is_luncosims(offset):
        fix = "add them in one port, and offset the sum in the next"
        raise prim.refusal(offset, f"could apply to each of {len(sources)} sources or to their sum; {fix}")
    if sources:
        _refuse_beaten_value(prim, full_name)
    # A part may carry the factor for a wire that not every scene gives it.
    for scaling in (factor, offset) if not attribute.HasAuthoredConnections() and prim.value(full_name) else ():
        if prim.value(scaling) is not None and not all(prim.usd.GetAttribute(f"{it}:{name}") for it in _NAMESPACES):
            raise prim.refusal(scaling, f"scales only a wire, and {full_name} has none; scale the value itself")
    custom = attribute.GetCustomData()
    frame = str(custom.get("frame", ""))
    if frame not in ("", "world", "body"):
        raise prim.refusal(full_name, f"has the frame {frame!r}; use world or body")
    origin = prim.origin(full_name)

    def origin_of(key: str) -> Origin:
        return prim.origin(full_name, lambda spec: key in spec.customData) if key in custom else origin

    elements = _elements(prim, full_name)
    is_plain = namespace == "inputs" and "LunCoProgramAPI" not in prim.schemas
    port = AuthoredPort(
        address=PortAddress(prim.path, _NAMESPACES[namespace], name),
        value=None if elements or prim.value(full_name) is None else prim.number(full_name, 0.0),
        sources=sources,
        scaling=(prim.number(factor, 1.0), prim.number(offset, 0.0)) if scaled else None,
        unit=str(custom.get("unit", "")),
        frame=frame,
        origin=origin,
        wire_origin=wire_origin(prim, full_name) if attribute.HasAuthoredConnections() else origin,
        unit_origin=origin_of("unit"),
        frame_origin=origin_of("frame"),
        is_luncosims=prim.is_luncosims(full_name),
        is_new_to_part=is_plain and is_new_to_part(prim.usd, full_name),
    )
    if elements and sources:
        raise prim.refusal(full_name, f"is an array, and a wire carries one number; wire {full_name}_1 and so on")
    return [
        replace(port, address=PortAddress(prim.path, port.address.direction, name + suffix), value=value)
        for suffix, value in elements.items()
    ] or [port]


def _refuse_beaten_value(prim: Prim, name: str) -> None:
    """USD resolves values and connections apart, so a wire wins however weak its layer is."""
    spec = prim.opinion(name)
    if spec and not spec.HasInfo("connectionPaths") and not prim.is_luncosims(name):
        wire = wire_origin(prim, name).locate()
        message = f"has a value, but the weaker wire at {Path(wire.file).name}:{wire.line} beats it"
        raise prim.refusal(name, f"{message}; cut that with `{spec.typeName} {name}.connect = None`", "hidden-opinion")


def _elements(prim: Prim, name: str) -> dict[str, float]:
    """The items of an array, vector or matrix value, by the suffix of each one's port: _1, or _1_2."""
    value = prim.value(name)
    if isinstance(value, int | float | str | None):
        return {}
    items = np.asarray(value)
    if items.dtype.kind not in "bfiu" or not items.ndim or not np.isfinite(items).all():
        return {}
    numbers = items.astype(str).astype(float) if items.dtype == np.float32 else items.astype(float)
    return {"".join(f"_{at + 1}" for at in index): float(item) for index, item in np.ndenumerate(numbers)}


def connections_of(prim: Prim, attribute: Any) -> list[Any]:
    if not attribute.HasAuthoredConnections():
        return []
    name = attribute.GetName()
    return prim.paths(name, attribute.GetConnections, wire_origin(prim, name))


def wire_origin(prim: Prim, name: str) -> Origin:
    return prim.origin(name, lambda spec: spec.HasInfo("connectionPaths"), ".connect")


def _source(prim: Prim, sink: str, path: Any) -> PortAddress:
    namespace, _, name = path.name.partition(":")
    if not path.IsPropertyPath() or namespace not in _NAMESPACES:
        message = f"is wired to {path}, which is not a port; write </Prim.outputs:name>"
        raise prim.refusal(sink, message, "missing-port", wire_origin(prim, sink))
    return PortAddress(str(path.GetPrimPath()), _NAMESPACES[namespace], name)


def _address(prim: Prim) -> str:
    value = prim.value(_ASSET)
    return str(value.authoredPath if isinstance(value, Sdf.AssetPath) else value or "")


def _source_file(prim: Prim, origin: Origin) -> Path:
    if not _address(prim):
        raise prim.refusal(_ASSET, "is missing; name the program's file", "missing-asset")
    return prim.resolve(_ASSET, _address(prim), origin)

"""Reads programs, ports with their wires, and event prims."""

from pathlib import Path
from typing import Any, Literal, get_args

from pxr import Sdf

from luncosim_core.diagnostics import advice, warning
from luncosim_core.readings import Direction, EventSeverity
from luncosim_runtime.scene.assets import AssetError
from luncosim_runtime.scene.mission import AuthoredPort, EventPrim, PortAddress, Program
from luncosim_runtime.scene.origin import COMMAND_LINE, Origin
from luncosim_runtime.scene.read.layers import DISPLAY_TYPES
from luncosim_runtime.scene.read.prims import Prim

DEFAULT_TOLERANCE = 1e-6
_LANGUAGES: dict[str, Literal["modelica", "rhai"]] = {".mo": "modelica", ".rhai": "rhai"}
_NAMESPACES: dict[str, Direction] = {"inputs": "in", "outputs": "out"}
_ASSET, _CODE, _PERIOD = "info:sourceAsset", "info:sourceCode", "lunco:program:communicationPeriod"


def read_program(prim: Prim) -> Program | None:
    if "LunCoProgramAPI" not in prim.schemas:
        if not DISPLAY_TYPES.fullmatch(prim.type) and Path(_address(prim)).suffix in _LANGUAGES:
            raise prim.refusal(_ASSET, "would never run; apply LunCoProgramAPI to the prim")
        return None
    implied = "sourceCode" if prim.text(_CODE) else "id" if prim.text("info:id") else "sourceAsset"
    implied = "sourceAsset" if _address(prim) else implied
    source = prim.choice("info:implementationSource", implied, ("sourceAsset", "sourceCode", "id"))
    if source == "id":  # a built-in that only draws
        return None
    text = prim.text(_CODE) if source == "sourceCode" else None
    origin = prim.origin(_ASSET if text is None else _CODE)
    file = _source_file(prim, origin) if text is None else Path(origin.file)
    if text is not None and text.lstrip().startswith("<"):
        raise prim.refusal(_CODE, "is a behaviour tree, which is not supported; write it in Rhai", "unsupported")
    if text is None and file.suffix not in _LANGUAGES:
        raise prim.refusal(
            _ASSET, f"is a {file.suffix} program, which is not supported; use .mo or .rhai", "unsupported"
        )
    language = "rhai" if text is not None else _LANGUAGES[file.suffix]
    is_model = language == "modelica"
    opinions = prim.usd.GetAttribute(_ASSET).GetPropertyStack() if is_model else []
    program = Program(
        path=prim.path,
        language=language,
        file=file,
        text=text,
        class_name=prim.text(f"{_ASSET}:subIdentifier") if is_model else "",
        owner=prim.parent.path if prim.parent and prim.type in ("Scope", "") else prim.path,
        period_s=prim.number(_PERIOD, 0.0) if is_model and prim.value(_PERIOD) is not None else None,
        tolerance=prim.number("lunco:program:tolerance", DEFAULT_TOLERANCE, least=1e-13) if is_model else 0.0,
        origin=origin,
        period_origin=prim.origin(_PERIOD),
        swap_origin=origin if sum(spec.HasDefaultValue() for spec in opinions) > 1 else None,
    )
    _warn_of_unread(prim, "lunco:program:", "realtimeSafe")
    return program


def read_event(prim: Prim) -> EventPrim | None:
    if prim.type != "LunCoEvent":
        return None
    trigger = prim.usd.GetAttribute("inputs:trigger")
    sources = _connections(prim, trigger) if trigger else []
    if not sources:
        raise prim.refusal(
            "inputs:trigger", "is not wired, so the event can never fire; connect it", "unconnected-input"
        )
    name = prim.text("lunco:event:name")
    if not name:
        raise prim.refusal("lunco:event:name", "is missing; name the event")
    event = EventPrim(
        path=prim.path,
        name=name,
        source=str(sources[0].GetPrimPath()),
        severity=prim.choice("lunco:event:severity", "info", get_args(EventSeverity)),
        latched=prim.flag("lunco:event:latched", False),
        qualification_s=prim.number("lunco:event:qualificationTime", 0.0, least=0),
        origin=prim.origin(),
    )
    _warn_of_unread(prim, "lunco:event:")
    return event


def read_ports(prim: Prim) -> list[AuthoredPort]:
    if DISPLAY_TYPES.fullmatch(prim.type):
        return []
    ports = [_read_port(prim, space, name) for space in _NAMESPACES for name in prim.names_in(f"{space}:")]
    for kind in ("factor", "offset"):
        for name in prim.names_in(f"lunco:{kind}:"):
            if ports and all(port.address.name != name for port in ports):
                raise prim.refusal(f"lunco:{kind}:{name}", "scales no port of this prim; fix its name", "missing-port")
    return ports


def _read_port(prim: Prim, namespace: str, name: str) -> AuthoredPort:
    full_name = f"{namespace}:{name}"
    attribute = prim.usd.GetAttribute(full_name)
    if not attribute:
        raise prim.refusal(full_name, "is a relationship; write a wire as `float inputs:x.connect = <...>`")
    sources = tuple(_source(prim, full_name, path) for path in _connections(prim, attribute))
    factor, offset = f"lunco:factor:{name}", f"lunco:offset:{name}"
    scaled = bool(sources) and (prim.value(factor) is not None or prim.value(offset) is not None)
    custom = attribute.GetCustomData()
    frame = str(custom.get("frame", ""))
    if frame not in ("", "world", "body"):
        raise prim.refusal(full_name, f"has the frame {frame!r}; use world or body")
    origin = prim.origin(full_name)

    def origin_of(key: str) -> Origin:
        return prim.origin(full_name, lambda spec: key in spec.customData) if key in custom else origin

    return AuthoredPort(
        address=PortAddress(prim.path, _NAMESPACES[namespace], name),
        value=None if prim.value(full_name) is None else prim.number(full_name, 0.0),
        sources=sources[:1] if prim.type == "LunCoEvent" else sources,
        scaling=(prim.number(factor, 1.0), prim.number(offset, 0.0)) if scaled else None,
        unit=str(custom.get("unit", "")),
        frame=frame,
        origin=origin,
        wire_origin=prim.origin(full_name, _connects, ".connect") if attribute.HasAuthoredConnections() else origin,
        unit_origin=origin_of("unit"),
        frame_origin=origin_of("frame"),
    )


def _warn_of_unread(prim: Prim, namespace: str, *harmless: str) -> None:
    for name in (namespace + name for name in prim.names_in(namespace) if name not in harmless):
        if name not in prim.asked:
            fix = advice(name, (known for known in prim.asked if known.startswith(namespace)), "remove it")
            message = f"{prim.path}.{name} has no effect on this prim; {fix}"
            prim.reading.diagnostics.append(warning("unknown-attribute", message, prim.origin(name).locate()))


def _connections(prim: Prim, attribute: Any) -> list[Any]:
    if not attribute.HasAuthoredConnections():
        return []
    name = attribute.GetName()
    return prim.paths(name, attribute.GetConnections, prim.origin(name, _connects, ".connect"))


def _connects(spec: Any) -> bool:
    return bool(spec.HasInfo("connectionPaths"))


def _source(prim: Prim, sink: str, path: Any) -> PortAddress:
    namespace, _, name = path.name.partition(":")
    if not path.IsPropertyPath() or namespace not in _NAMESPACES:
        message = f"is wired to {path}, which is not a port; write </Prim.outputs:name>"
        raise prim.refusal(sink, message, "missing-port", prim.origin(sink, _connects, ".connect"))
    return PortAddress(str(path.GetPrimPath()), _NAMESPACES[namespace], name)


def _address(prim: Prim) -> str:
    value = prim.value(_ASSET)
    return str(value.authoredPath if isinstance(value, Sdf.AssetPath) else value or "")


def _source_file(prim: Prim, origin: Origin) -> Path:
    layers = prim.reading.layers
    if not _address(prim):
        raise prim.refusal(_ASSET, "is missing; name a .mo or .rhai file", "missing-asset")
    try:
        return layers.assets.resolve(
            _address(prim), Path(layers.root.file if origin.file == COMMAND_LINE else origin.file)
        )
    except AssetError as problem:
        raise prim.refusal(_ASSET, f"cannot be read: {problem}", "missing-asset") from None

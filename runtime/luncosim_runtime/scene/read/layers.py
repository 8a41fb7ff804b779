"""Opens a scene and the layers that it uses.

Python cannot subclass USD's asset resolver. So each layer is loaded as an anonymous one and its arcs are rewritten
to the others, which also means that USD itself never follows a path from a user's file.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from pxr import Sdf, Tf, Usd, UsdUtils

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, warning
from luncosim_core.text import read_source, syntax_advice
from luncosim_runtime.scene.assets import AssetError, Assets
from luncosim_runtime.scene.origin import COMMAND_LINE, Origin
from luncosim_runtime.scene.read.binary import refuse_damage
from luncosim_runtime.scene.read.extent import Contents, contents_of, refuse_excess
from luncosim_runtime.scene.read.nesting import refuse_deep_text
from luncosim_runtime.scene.read.packages import SUFFIX, Package
from luncosim_runtime.scene.read.repeats import lost_statements

# Types that only affect the picture. Their ports are not wires and their assets may be missing.
DISPLAY_TYPES = re.compile(r"Camera|Material|Shader|NodeGraph|\w*Light(_1|Filter)?")
_PICTURES = re.compile(r".*\.(glb|gltf|obj|stl|fbx|ply|mtlx)", re.IGNORECASE)
_LUNCOSIM_PACKAGE = "models/LunCo/package.mo"
_OWN_SHAPES = ("Cube", "Sphere", "Cylinder", "Capsule", "Cone", "Plane")
_SOLID = {"PhysicsCollisionAPI", "LunCoTerrainAPI"}
_CROWDED_BRACE = re.compile(r"[^\s{]\s*}")
_UNREADABLE = (Tf.ErrorException, UnicodeDecodeError)
_IN_PACKAGE = re.compile(r"(.*?\.usdz)\[(.*)\]", re.IGNORECASE)
_BINARY_MAGIC = b"PXR-USDC"
_ANONYMOUS = re.compile(r"@?(anon:0x[0-9a-f]+:[\w.]*)@?")
_SESSION = re.compile(r",@anon:0x[0-9a-f]+:[\w.]*-session\.usda@")


class Layers:
    def __init__(self, scene: Path, assets: Assets, generated: str = "") -> None:
        """A generated text stands in for the scene's own."""
        self.assets = assets
        self.is_generated = bool(generated)
        self.root = Origin(str(scene))
        self._layers: dict[Path, Any] = {}
        self._files: dict[str, Path] = {}
        # An arc that leads nowhere matters only if composition follows it, so its problem waits under a false name.
        self._dead_ends: dict[str, tuple[Diagnostic, ...]] = {}
        self._pictures: set[str] = set()  # the dead ends that could only have drawn something
        self._repeats: dict[Path, list[Diagnostic]] = {}
        self._packages: dict[Path, Package] = {}
        self._packed: dict[Path, tuple[Package, str]] = {}  # the layers that are members of a package
        self._luncosims: set[str] = set()
        self._their_folders = [folder for folder in assets.libraries if (folder / _LUNCOSIM_PACKAGE).is_file()]
        self._contents: dict[Path, Contents] = {}
        self._targets: dict[tuple[Path, str], Path] = {}
        self._quiet = UsdUtils.CoalescingDiagnosticDelegate()  # USD would print its warnings
        self._unlinked: list[Path] = []
        root = self._open(scene, generated)
        while self._unlinked:
            self._link(self._unlinked.pop())
        refuse_excess(scene, self._contents, self._targets)
        with _reading(scene):
            self.stage = Usd.Stage.Open(root)
        self.copies = Sdf.Layer.CreateAnonymous("copies.usda")  # the prims that instancers make
        self.copied: dict[str, Origin] = {}  # those instancers
        self.sheets = Sdf.Layer.CreateAnonymous("sheets.usda")  # the values that parameter sheets give
        self.sheet_rows: dict[str, Origin] = {}  # by attribute
        self.stage.GetSessionLayer().subLayerPaths = [self.sheets.identifier, self.copies.identifier]
        by_strength = dict.fromkeys([*(layer.identifier for layer in self.stage.GetLayerStack()), *self._files])
        self._weakness = {identifier: rank for rank, identifier in enumerate(by_strength)}

    def __enter__(self) -> Self:
        self._quiet = self._quiet or UsdUtils.CoalescingDiagnosticDelegate()
        return self

    def __exit__(self, _kind: object, problem: BaseException | None, _traceback: object) -> None:
        self._quiet = None
        if isinstance(problem, _UNREADABLE):
            raise _refusal(next(filter(_is_binary, self._layers), Path(self.root.file)), problem) from None

    @property
    def files(self) -> tuple[Path, ...]:
        """The layers that the composed stage uses."""
        used = (self._files.get(layer.identifier) for layer in self.stage.GetUsedLayers())
        return tuple(sorted(set(filter(None, used))))

    def origin(self, spec: Any, suffix: str = "") -> Origin:
        if spec.layer == self.sheets:
            return self.sheet_rows.get(str(spec.path), self.root)
        if spec.layer == self.copies:
            above = map(str, reversed(spec.path.GetPrefixes()))
            return next((self.copied[path] for path in above if path in self.copied), self.root)
        layer = spec.layer.identifier
        return Origin(str(self._files.get(layer, COMMAND_LINE)), f"{spec.path}{suffix}", self._weakness.get(layer, 0))

    def is_luncosims(self, layer: Any) -> bool:
        """A layer of LunCoSim's library keeps the meaning that it has there."""
        return layer.identifier in self._luncosims

    def texts_of(self, name: str) -> set[str]:
        """Every text that a layer gives an attribute of this name, whether or not it is composed."""
        found = set()
        for layer in self._layers.values():
            paths: list[Any] = []
            layer.Traverse(Sdf.Path.absoluteRootPath, paths.append)
            specs = (layer.GetAttributeAtPath(path) for path in paths if path.IsPropertyPath() and path.name == name)
            found |= {spec.default for spec in specs if spec and isinstance(spec.default, str)}
        return found

    def complaints(self) -> list[str]:
        """What USD has warned of since the last call."""
        return [" ".join(item.commentary.split()) for item in self._quiet.TakeUncoalescedDiagnostics()]

    def inactive_prims(self) -> dict[str, Origin]:
        prims = Usd.PrimRange.Stage(self.stage, Usd.TraverseInstanceProxies(Usd.PrimIsDefined))
        return {
            str(prim.GetPath()): self.origin(next(spec for spec in prim.GetPrimStack() if spec.HasActive()))
            for prim in prims
            if not prim.IsActive()
        }

    def composition_problems(self) -> list[Diagnostic]:
        found = {repeat: None for file in self.files for repeat in self._repeats[file]}
        for problem in self.stage.GetCompositionErrors():
            prim = self.stage.GetPrimAtPath(problem.rootSite.path)
            if prim and (DISPLAY_TYPES.fullmatch(prim.GetTypeName()) or not prim.IsActive()):
                continue
            text = " ".join(str(problem).split())
            dead_end = next((name for name in _ANONYMOUS.findall(text) if name in self._dead_ends), None)
            if dead_end:
                if dead_end not in self._pictures or (prim and _needs_a_shape(prim)):
                    found |= dict.fromkeys(self._dead_ends[dead_end])
                continue
            specs = prim.GetPrimStack() if prim and not prim.IsPseudoRoot() else []
            authors = [spec for spec in specs if spec.hasReferences or spec.hasPayloads] or specs
            origin = self.origin(authors[0]) if authors else Origin(self.root.file, "subLayers")
            text = _ANONYMOUS.sub(lambda match: self._files.get(match[1], Path()).name, _SESSION.sub("", text))
            found[error("bad-composition", f"{text.rstrip('.')}; fix the arc", origin.locate())] = None
        return list(found)

    def _open(self, file: Path, generated: str = "") -> Any:
        if file not in self._layers:
            if file not in self._packed and file.suffix.lower() == SUFFIX:
                self._member(file)
            package, name = self._packed.get(file, (None, ""))
            on_disk = package.file if package else file
            is_theirs = any(map(on_disk.resolve().is_relative_to, self._their_folders))
            with package.extracted(name) if package else nullcontext(file) as source, _reading(source):
                layer, text = _load(source, generated)
                self._contents[file] = contents_of(layer, source)
            self._luncosims |= {layer.identifier} if is_theirs else set()
            repeats = lost_statements(file, text, warning if is_theirs else error)
            self._repeats.setdefault(on_disk, []).extend(repeats)
            self._layers[file] = layer
            self._files[layer.identifier] = on_disk
            self._unlinked.append(file)
        return self._layers[file]

    def _member(self, file: Path, name: str = "") -> Path:
        """What a package's layer goes by. Its first goes by the package's own path."""
        if file not in self._packages:
            self._packages[file] = Package(file)
        package = self._packages[file]
        key = file if name in ("", package.root) else Path(f"{file}[{name}]")
        self._packed[key] = package, name or package.root
        return key

    def _resolve(self, address: str, written_in: Path) -> Path:
        if written_in in self._packed:
            package, writer = self._packed[written_in]
            if name := package.find(address, writer):
                return self._member(package.file, name)
            written_in = package.file
        if inside := _IN_PACKAGE.fullmatch(address):
            return self._member(self.assets.resolve(inside[1], written_in), inside[2])
        return self.assets.resolve(address, written_in)

    def _link(self, file: Path) -> None:
        layer = self._layers[file]
        arcs = {address: self._follow(address, file) for address in layer.GetCompositionAssetDependencies() if address}
        if arcs:
            with _reading(file):
                UsdUtils.ModifyAssetPaths(layer, partial(_rewritten, arcs))

    def _follow(self, address: str, written_in: Path) -> str:
        try:
            if _PICTURES.fullmatch(address):
                raise AssetError(f"{address} is not USD, so it gives no shape to collide with; convert it to a Mesh")
            layer = self._open(target := self._resolve(address, written_in))
            self._targets[written_in, address] = target
            return str(layer.identifier)
        except AssetError as problem:
            # Lighting only draws, but for the direction of the Sun.
            report = warning if address.startswith("lunco://lighting/") else error
            problems: tuple[Diagnostic, ...] = (
                report("missing-asset", str(problem), Origin(str(written_in), f"@{address}").locate()),
            )
        except InputError as problem:
            problems = problem.diagnostics
        name = f"anon:0x0:{len(self._dead_ends)}.usda"
        self._dead_ends[name] = problems
        if _PICTURES.fullmatch(address):
            self._pictures.add(name)
        return name


def _rewritten(arcs: dict[str, str], address: str) -> str:
    return arcs.get(address, address)


def _needs_a_shape(prim: Any) -> bool:
    solid = _SOLID.intersection(prim.GetPrimTypeInfo().GetAppliedAPISchemas())
    enabled = prim.GetAttribute("physics:collisionEnabled")
    return bool(solid) and prim.GetTypeName() not in _OWN_SHAPES and not (enabled and enabled.Get() is False)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as problem:
        raise _refusal(file, problem) from None


def _refusal(file: Path, problem: Exception) -> InputError:
    with suppress(UnicodeDecodeError):  # USD's own words quote the text
        if isinstance(problem, Tf.ErrorException):
            return InputError(_syntax_error(file, problem.args[0].commentary))
    message = "the layer has a name or a path that is not UTF-8; correct it, or export it again"
    return InputError(error("bad-encoding", message, Location(str(file), 1)))


def _load(file: Path, generated: str) -> tuple[Any, str]:
    """The layer, and its text if it has any."""
    if _is_binary(file):
        refuse_damage(file)
        return Sdf.Layer.OpenAsAnonymous(str(file)), ""
    text = generated or read_source(file)
    if not text.startswith("#usda "):
        message = "this is not a USD layer; start it with `#usda 1.0`"
        raise InputError(error("bad-usd", message, Location(str(file), 1)))
    refuse_deep_text(file, text)
    layer = Sdf.Layer.CreateAnonymous("layer.usda")
    layer.ImportFromString(text)
    return layer, text


def _is_binary(file: Path) -> bool:
    try:
        with file.open("rb") as content:
            return content.read(len(_BINARY_MAGIC)) == _BINARY_MAGIC
    except OSError:
        return False  # reading it as text will say why


def _syntax_error(file: Path, commentary: str) -> Diagnostic:
    place = re.search(r":(\d+):(\d+): *(.*)", commentary, re.DOTALL)
    if not place:
        prim = re.search(r"^Duplicate prim .* in <(.*)>", commentary, re.DOTALL)
        fix = "rename one, or merge them" if prim else "correct it, or export it again"
        at = Origin(str(file), prim[1]).locate() if prim else Location(str(file), 1)
        return error("bad-usd", f"OpenUSD cannot read this layer: {commentary.strip():.200}; {fix}", at)
    line, reason = int(place[1]), " ".join(place[3].split())[:200]
    reason = re.sub(r"parse error matching \S+::eof", "unexpected text", reason)
    text = read_source(file)
    source = "".join(text.split("\n")[line - 1 : line])
    crowded = _CROWDED_BRACE.search(source) or source.count("{") > 1
    fix = "give each statement and each closing brace a line of its own" if crowded else "fix the syntax"
    return error(
        "bad-usd", f"this is not valid OpenUSD ({reason}); {syntax_advice(text, line, fix)}", Location(str(file), line)
    )

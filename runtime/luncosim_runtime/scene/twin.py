"""A Twin is a folder with a twin.toml. This module reads that file and finds the scene that a target names."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from luncosim_core.diagnostics import InputError, Location, advice, error
from luncosim_core.text import read_source
from luncosim_core.tomlfile import convert_toml, read_toml

MANIFEST = "twin.toml"
SCENE_SUFFIXES = (".usda", ".usd", ".usdc", ".usdz")
MAX_DEEP_WILDCARDS = 4  # each ** in a pattern multiplies the folders to visit
MAX_WATCH_LISTS = 100
MAX_WATCH_GLOBS = 1000
Globs = Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_WATCH_GLOBS)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class UsdTable(_Table, frozen=True):
    default_scene: str = ""
    scenes: tuple[str, ...] = ("scenes/**", "sim/scenes/**")


class External(_Table, frozen=True):
    name: str
    path: str


class ModelicaTable(_Table, frozen=True):
    paths: tuple[str, ...] = (".",)
    externals: tuple[External, ...] = ()


class SysmlTable(_Table, frozen=True):
    root: str = ""
    paths: tuple[str, ...] = (".",)
    notes: tuple[str, ...] = ()  # the columns and attributes of requirements that are no part of what they require


class ChildTwin(_Table, frozen=True):
    name: str
    path: str = ""
    url: str = ""


class JournalTable(_Table, frozen=True):
    persist: bool = False


class ScriptedCaseTable(_Table, frozen=True):
    name: str
    scene: str
    script: str = ""
    verdict_channel: str = ""


class VerificationTable(_Table, frozen=True):
    cases: tuple[ScriptedCaseTable, ...] = ()


class Manifest(_Table, frozen=True):
    name: str
    version: str
    description: str = ""
    uuid: str = ""
    default_perspective: str = ""
    usd: UsdTable = UsdTable()
    modelica: ModelicaTable = ModelicaTable()
    sysml: SysmlTable = SysmlTable()
    children: tuple[ChildTwin, ...] = ()
    journal: JournalTable = JournalTable()
    settings: dict[str, bool | int | float | str] = field(default_factory=dict)
    verification: VerificationTable = VerificationTable()
    watch: Annotated[dict[str, Globs], Meta(max_length=MAX_WATCH_LISTS)] = field(default_factory=dict)
    components: Any = None
    native_plugins: Any = None


class Twin(Struct, frozen=True):
    root: Path
    manifest: Manifest
    mission: Path | None = None  # the scene, if a shipped mission's name stood for this Twin

    def inside(self, relative: str) -> Path:
        """A path that the manifest names."""
        if "\0" in relative:
            raise InputError(error("bad-twin", f"{relative!r} is not a path; fix it", self.locate("u0000")))
        path = _real(self.root / relative.replace("\\", "/"))
        if not path.is_relative_to(self.root):
            message = f"{relative} is outside the Twin; copy it in, or pass its folder with --library"
            raise InputError(error("outside-twin", message, self.locate(relative)))
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
            raise InputError(error("missing-asset", f"{relative} does not exist; fix the path", self.locate(relative)))
        return path

    def locate(self, text: str) -> Location:
        quoted = re.escape(text)
        return first_line_with(self.root / MANIFEST, f"[\"']{quoted}[\"']", quoted)

    def default_scene(self) -> Path:
        if not self.manifest.usd.default_scene:
            message = "the Twin has no [usd] default_scene; set one, or name a scene"
            raise InputError(error("no-scene", message, self.locate("[usd]")))
        scene = self.inside(self.manifest.usd.default_scene)
        if not scene.is_file():
            raise InputError(
                error("no-scene", "default_scene is not a file; name a scene", self.locate("default_scene"))
            )
        return scene

    def scenes(self) -> list[Path]:
        """The default scene, then the others on offer."""
        usd = self.manifest.usd
        found = [self.default_scene()] if usd.default_scene else []
        for pattern in usd.scenes:
            found += [self.inside(str(file.relative_to(self.root))) for file in self._matching(pattern)]
        return list(dict.fromkeys(found))

    def _matching(self, written: str) -> list[Path]:
        def refusal(code: str, message: str) -> InputError:
            return InputError(error(code, f"the pattern {written!r:.200} {message}", self.locate(written)))

        pattern = written.replace("\\", "/")
        if not Path(pattern).parts or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise refusal("outside-twin", "is not inside the Twin; make it relative")
        # pathlib takes ** only as a whole folder name.
        glob = re.sub(r"(?<=[^/])\*{2,}", "*", re.sub(r"(?<![^/])\*{2,}(?![/*])", "**/*", pattern))
        if glob.count("**") > MAX_DEEP_WILDCARDS:
            raise refusal("too-large", f"has ** over {MAX_DEEP_WILDCARDS} times; simplify it")
        try:
            return sorted(file for file in self.root.glob(glob) if file.suffix in SCENE_SUFFIXES and file.is_file())
        except (OSError, ValueError, RecursionError):
            raise refusal("bad-twin", "is not a path that can be searched; fix it") from None

    def sysml_paths(self) -> list[Path]:
        sysml = self.manifest.sysml
        return [self.inside(path) for path in (*sysml.paths, *filter(None, [sysml.root]))]

    def modelica_paths(self) -> list[Path]:
        modelica = self.manifest.modelica
        paths = (*modelica.paths, *(external.path for external in modelica.externals))
        return [self.inside(path) for path in paths if not path.startswith("@bundled:")]


def read_own_toml(file: Path, root: Path) -> dict[str, Any]:
    if not _real(file).is_relative_to(_real(root)):
        raise InputError(error("outside-twin", "this leads outside the Twin; copy it in instead", Location(str(file))))
    return read_toml(file)


def read_twin(root: Path) -> Twin:
    file = _real(root) / MANIFEST
    keys = [name for table in _Table.__subclasses__() for name in table.__struct_fields__]
    return Twin(file.parent, convert_toml(file, read_own_toml(file, root), Manifest, keys, "bad-twin"))


def watched_globs(manifest: bytes) -> dict[str, list[tuple[str, int]]]:
    """Each watch list's globs, with their lines, from a manifest that `read_twin` has accepted."""
    text = manifest.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    lines: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for _, quoted in re.findall(r"([\"'])(.*?)\1", line.partition("#")[0]):
            lines.setdefault(quoted, number)
    lists: dict[str, list[str]] = tomllib.loads(text).get("watch", {})
    return {name: [(glob, lines.get(glob, 1)) for glob in globs] for name, globs in lists.items()}


def bundled_twin() -> Twin:
    package = Path(__file__).parents[1]
    in_wheel = package / "bundled"
    # An editable install cannot see what the wheel force-includes.
    return read_twin(in_wheel if in_wheel.is_dir() else package.parents[1])


def twin_folder(start: Path) -> Path | None:
    """The folder of the Twin that `start` is in, if there is one."""
    return next(filter(_is_twin, (_real(start), *_real(start).parents)), None)


def twin_around(file: Path) -> Twin:
    """The Twin that a file is read or run in. A model that runs alone judges none of its requirements."""
    twin = _twin_above(file)
    bare = msgspec.structs.replace(twin.manifest, sysml=SysmlTable(paths=()), verification=VerificationTable())
    return Twin(twin.root, bare) if file.suffix == ".mo" else twin


def _twin_above(file: Path) -> Twin:
    """The nearest one. A file that is in none has its folder as one, without requirements."""
    folder = _real(file).parent
    if root := twin_folder(folder):
        return read_twin(root)
    return Twin(folder, Manifest(folder.name, "", sysml=SysmlTable(paths=())))


def find_twin(target: str) -> Twin:
    """The Twin of a folder, a file or a shipped mission's name. With no target, the one that we are in."""
    path = Path(target)
    if not target:
        if root := twin_folder(path):
            return read_twin(root)
        names = ", ".join(scene.stem for scene in bundled_twin().scenes())
        message = f"there is no {MANIFEST} in this folder or above it; name a Twin, or a shipped mission: {names}"
        raise InputError(error("no-twin", message, Location(str(_real(path)))))
    if _is_twin(path):
        return read_twin(path)
    if path.is_file():
        return _twin_above(path)
    return msgspec.structs.replace(bundled_twin(), mission=_shipped_scene(target))


def find_model_twin(target: str) -> Twin:
    """As `find_twin`, but SysML that is in no Twin stands for one, so that coverage needs no set-up."""
    path = _real(Path(target))
    if not target or not path.exists() or _is_twin(path):
        return find_twin(target)
    twin = _twin_above(path / "any" if path.is_dir() else path)
    if _is_twin(twin.root):
        return twin
    return Twin(twin.root, Manifest(path.stem, "", sysml=SysmlTable(paths=("." if path.is_dir() else path.name,))))


def find_scene(target: str) -> tuple[Twin, Path]:
    twin, path = find_twin(target), Path(target)
    if not target or path.name == MANIFEST or _is_twin(path):
        return twin, twin.default_scene()
    if twin.mission:  # a run is judged within its whole Twin, however its scene was named
        return Twin(twin.root, twin.manifest), twin.mission
    if path.suffix not in SCENE_SUFFIXES:
        is_miscased = path.suffix != path.suffix.lower() and path.suffix.lower() in (*SCENE_SUFFIXES, ".mo")
        fix = f"end its name in {path.suffix.lower()}" if is_miscased else "name a .usda file or a Twin"
        raise InputError(error("bad-target", f"this is not a USD scene; {fix}", Location(target)))
    return twin, path.resolve()


def _is_twin(folder: Path) -> bool:
    """Also if its manifest is a broken link, say: another Twin must not silently stand in for it."""
    return os.path.lexists(folder / MANIFEST)


def _real(path: Path) -> Path:
    """Path.resolve raises on a loop of links."""
    return Path(os.path.realpath(path))


def _shipped_scene(name: str) -> Path:
    shipped = {scene.stem: scene for scene in bundled_twin().scenes()}
    if name in shipped:
        return shipped[name]
    if Path(name).is_dir():
        fix = f"name the Twin that it is in, {root}" if (root := twin_folder(Path(name))) else "add one"
        raise InputError(error("bad-target", f"this folder has no {MANIFEST}; {fix}, or name a scene", Location(name)))
    if os.path.lexists(name):
        raise InputError(error("bad-target", "this is a pipe, a device or a broken link; name a file", Location(name)))
    fix = advice(name, shipped, f"the shipped missions are {', '.join(shipped)}")
    raise InputError(error("bad-target", f"no such scene, Twin or shipped mission; {fix}", Location(name)))


def first_line_with(file: Path, *patterns: str) -> Location:
    """Each pattern is tried only if those before it match no line."""
    lines = [line.partition("#")[0] for line in read_source(file).split("\n")]
    numbers = (number for pattern in patterns for number, line in enumerate(lines, 1) if re.search(pattern, line))
    return Location(str(file), next(numbers, 1))

"""Modelica source -> an FMU, built by the user's OpenModelica or found in the cache."""

import hashlib
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, raise_errors
from luncosim_core.text import line_at
from luncosim_runtime.cosim.child import Child, LostError
from luncosim_runtime.fmi import omc
from luncosim_runtime.fmi.archive import cache_folder, opened
from luncosim_runtime.fmi.description import Fmu, load_fmu
from luncosim_runtime.fmi.protocol import Kind
from luncosim_runtime.modelica.model import ModelSource
from luncosim_runtime.modelica.sources import code_of

if TYPE_CHECKING:
    from luncosim_runtime.fmi.omc_files import OmcFiles

MAX_BUILD_SECONDS = 1800
_VERSION_SECONDS = 60
_LONGEST_MESSAGE = 800
_FLAT = "extra/flat.mo"  # added to the archive, so that a cache entry is one file
_CLASS_NAME = re.compile(r"\w+(\.\w+)*")
# How OMPython lists omc's messages: "00: [kind:level:id] [file:readonly:line:column:line:column] text".
_MESSAGE = re.compile(r"^\d+: \[\w+:(\w+):\d+\] \[([^\n]*?):\w+:(\d+):(\d+):\d+:\d+\] ", re.MULTILINE)
_INPUT = re.compile(r"^ *input (?:enumeration\(.*?\)|\S+) ([^\s(;]+)(\(.*?\))?(?: = (.*))? *;$", re.MULTILINE)
_HELPER = re.compile(r"(der\()*_D_")


def build_fmu(source: ModelSource, at: Location, progress: Callable[[str], None] = lambda message: None) -> Fmu:
    """Raises InputError, at `at` where omc names no place. Building runs native code, so it needs trust."""
    if source.modification:
        raise ValueError("an Fmu has no structural parameters to modify")
    if not (find_spec("OMPython") and find_spec("fmpy")):
        message = "the OpenModelica route needs OMPython and FMPy; install luncosim-tui[openmodelica]"
        raise InputError(error("missing-extra", message, at))
    if not (found := shutil.which("omc")):
        message = "omc is not on PATH; install OpenModelica, or remove lunco:program:compiler"
        raise InputError(error("missing-omc", message, at))
    program = str(Path(found).absolute())
    from luncosim_runtime.fmi.omc_files import gather  # the parser is slow to import

    bundle = gather(source)
    if not _CLASS_NAME.fullmatch(bundle.class_name):  # it becomes part of a command
        raise InputError(error("modelica-class", f"{bundle.class_name} is not a class name; name a model", at))
    archive = cache_folder("openmodelica") / f"{_key(bundle, _version(program, at))}.fmu"
    if not _is_whole(archive):
        progress(f"building {bundle.class_name} with OpenModelica")
        _build(program, bundle, archive, at)
    fmu = load_fmu(archive, at, units_by_name=True)
    with zipfile.ZipFile(archive) as built:
        flat = code_of(re.sub(r'\\(["\\])', r"\1", built.read(_FLAT).decode().strip()[1:-1]))
    raise_errors(_unsafe_calls(fmu, flat, bundle, at))
    return _amended(replace(fmu, name=bundle.class_name, files=bundle.paths, tolerance=omc.TOLERANCE), flat)


def _is_whole(archive: Path) -> bool:
    with suppress(InputError), opened(archive, Location()) as built:
        return built.testzip() is None
    return False


def _unsafe_calls(fmu: Fmu, flat: str, bundle: "OmcFiles", at: Location) -> Iterator[Diagnostic]:
    """What omc builds without complaint and then gets wrong."""
    reasons = {"terminate": "crashes an FMU that OpenModelica builds; make the condition an output, and act on that"}
    if any(item.role == "input" for item in fmu.variables.values()):
        # Its CVODE is not told of an event at the start of a step.
        reasons["reinit"] = (
            "is lost in OpenModelica's FMU when an input triggers it, and this model has inputs; "
            "remove lunco:program:compiler, or make the inputs parameters"
        )
    for name, reason in reasons.items():
        call = re.compile(rf"\b{name}\s*\(")
        if call.search(flat):
            codes = zip(map(str, bundle.paths), map(code_of, bundle.texts), strict=True)
            places = (
                Location(file, line_at(code, found.start())) for file, code in codes if (found := call.search(code))
            )
            yield error("openmodelica", f"{name}() {reason}", next(places, at))


def _amended(fmu: Fmu, flat: str) -> Fmu:
    """Without omc's helper variables, with the model's own input defaults, and with a word on what omc's FMUs miss."""
    variables = {name: item for name, item in fmu.variables.items() if not _HELPER.match(name)}
    for name, attributes, binding in _INPUT.findall(flat):
        # The FMU has an input's start value, or else zero, even where the model gives it a default.
        if name in variables and (binding or not re.search(r"\bstart = ", attributes)):
            variables[name] = replace(variables[name], default=_number(binding))
    signals = tuple(signal for signal in fmu.signals if signal.names[0] in variables)
    interface = replace(fmu.interface, serialises=False)  # nothing shows that its state holds the solver's
    return replace(fmu, variables=variables, signals=signals, interface=interface, misses_events=fmu.has_state_events)


def _number(binding: str) -> float | None:
    """None for anything but a literal: the scene must then supply the value."""
    word = binding.strip()
    if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", word):
        return float(word)
    return {"true": 1.0, "false": 0.0}.get(word)


def _version(program: str, at: Location) -> str:
    try:
        done = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_VERSION_SECONDS
        )
    except (OSError, subprocess.SubprocessError) as problem:
        raise InputError(error("missing-omc", f"omc does not run ({problem}); repair its installation", at)) from None
    return done.stdout.decode(errors="replace")


def _key(bundle: "OmcFiles", version: str) -> str:
    parts = [version, os.uname().machine, Path(omc.__file__).read_bytes(), bundle.class_name, bundle.texts]
    digest = hashlib.sha256(msgspec.json.encode(parts))
    for file in _resources(bundle):
        with file.open("rb") as stream:
            digest.update(os.fsencode(file.name) + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _resources(bundle: "OmcFiles") -> Iterator[Path]:
    """Where Modelica keeps the C code, libraries and data that a model can build in."""
    if any(re.search(r"\b(external|loadResource)\b", code_of(text)) for text in bundle.texts):
        for folder in dict.fromkeys(path.parent / "Resources" for path in bundle.paths if path.is_absolute()):
            yield from (file for file in sorted(folder.rglob("*")) if file.is_file() and os.access(file, os.R_OK))


def _build(program: str, bundle: "OmcFiles", archive: Path, at: Location) -> None:
    order = sorted(range(len(bundle.paths)), key=bundle.depths.__getitem__)
    sources = [(str(bundle.paths[at]), bundle.texts[at]) for at in order]
    child = Child(omc.__name__)
    try:
        child.send(Kind.LOAD, msgspec.json.encode(omc.OmcJob(program, bundle.class_name, tuple(sources))))
        kind, body = child.receive(MAX_BUILD_SECONDS)
        built = child.folder / f"{omc.FMU_NAME}.fmu"
        if kind != Kind.DONE or not built.exists():
            text = "it made no FMU" if kind == Kind.DONE else body.decode()
            raise InputError(*_errors(text, bundle, at), *bundle.unreadable)
        with zipfile.ZipFile(built, "a") as extended:
            extended.writestr(_FLAT, body)
        Path(shutil.copy(built, archive.with_suffix(f".{os.getpid()}.partial"))).replace(archive)
    except LostError as lost:
        words = child.last_words()
        remedy = "run as an ordinary user" if "root user" in words else "try the model in OpenModelica alone"
        message = f"OpenModelica {lost} while building {bundle.class_name}{words}; {remedy}"
        raise InputError(error("openmodelica", message, at)) from None
    finally:
        child.close()


def _errors(text: str, bundle: "OmcFiles", at: Location) -> list[Diagnostic]:
    parts = _MESSAGE.split(text)[1:]
    files = {str(path) for path in bundle.paths}
    found = [
        (message, Location(file, int(line), int(column)) if file in files and int(line) else at)
        for level, file, line, column, message in (parts[index : index + 5] for index in range(0, len(parts), 5))
        if level == "error"
    ]
    return [
        error("openmodelica", f"OpenModelica cannot build {bundle.class_name}: {_brief(message)}", place)
        for message, place in dict.fromkeys(found or [(text, at)])
    ]


def _brief(message: str) -> str:
    words = " ".join(message.split()).rstrip(".")
    if len(words) > _LONGEST_MESSAGE:  # a build log says what went wrong near its end
        words = f"{words[: _LONGEST_MESSAGE // 4]} ... {words[-_LONGEST_MESSAGE * 3 // 4 :]}"
    compiling = "Error building simulator" in words
    return f"{words}; {'check the C compiler and CMake that omc uses' if compiling else 'correct the model'}"

"""An FMU as the scene loader sees it. Nothing here runs the FMU's code."""

import io
import math
import zipfile
from collections.abc import Mapping
from contextlib import redirect_stdout
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from msgspec import Struct, field

from luncosim_core.diagnostics import InputError, Location
from luncosim_core.text import MAX_SOURCE_BYTES
from luncosim_runtime.fmi.archive import opened, refusal
from luncosim_runtime.fmi.protocol import Interface, Signal
from luncosim_runtime.fmi.units import unit_of, unit_texts
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.modelica.program import Role

MAX_ELEMENTS = 1_000_000
_DESCRIPTION = "modelDescription.xml"
_ELF_MACHINES = {3: "x86", 62: "x86_64", 183: "aarch64"}
_PROBLEM_LOGS = ("logStatusWarning", "logStatusDiscard", "logStatusError", "logStatusFatal")
_ROLES: dict[str, Role] = {"input": "input", "output": "output", "parameter": "parameter"}


class Fmu(Struct, frozen=True, eq=False):
    name: str
    files: tuple[Path, ...]  # what the user wrote or brought
    location: Location
    variables: Mapping[str, Variable]
    fixed: Mapping[str, str]  # for each name that cannot be set, a message that says why and what to do
    archive: Path
    interface: Interface
    signals: tuple[Signal, ...]
    internal_step_s: float | None
    has_state_events: bool
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # an array goes by its own name
    misses_events: bool = False  # it tests its conditions only where a step ends
    tolerance: float = 0.0  # the tightest that it can meet, where that is known

    def bounds_of(self, name: str) -> tuple[float, float]:
        return self.bounds.get(name) or self.bounds.get(name.rpartition("[")[0], (-math.inf, math.inf))


def load_fmu(file: Path, at: Location, *, units_by_name: bool = False) -> Fmu:
    """Read the FMU's description, or refuse it at `at`, the place that names it.

    `units_by_name` is for an FMU built from Modelica, whose unit names mean what they meant in the source.
    """
    if not find_spec("fmpy"):
        raise refusal(file, "needs FMPy, which is not installed; install luncosim-tui[fmi]", at, "missing-extra")
    with redirect_stdout(io.StringIO()):  # on Arm, FMPy prints while it loads
        import fmpy
    with opened(file, at) as archive:
        alone = _description_alone(archive, file, at)
        try:
            described = fmpy.read_model_description(alone, validate=False)
            _check_supported(described, file, at)
            attributes, texts = _attributes(alone), {} if units_by_name else unit_texts(described)
            units = {name: unit_of(its, texts) for name, its in attributes.items()}
            signals, variables, fixed = _variables(described, units, file, at)
            bounds = {
                name: (float(its.get("min", "-inf")), float(its.get("max", "inf")))
                for name, its in attributes.items()
                if "min" in its or "max" in its
            }
            internal_step_s = float(described.coSimulation.fixedInternalStepSize or 0) or None
        except InputError:
            raise
        except Exception as problem:  # FMPy raises whatever a malformed description leads it into
            raise refusal(file, f"has a {_DESCRIPTION} that is not valid ({problem}); export it again", at) from None
        offer = described.coSimulation
        declared = {category.name for category in described.logCategories}
        interface = Interface(
            version=int(described.fmiVersion[0]),
            identifier=offer.modelIdentifier,
            token=described.guid or "",
            library=_library(archive, described, file, at),
            variable_step=offer.canHandleVariableCommunicationStepSize,
            event_mode=offer.hasEventMode,
            # What is left of a step after an early return is a step of another size.
            early_return=offer.mightReturnEarlyFromDoStep and offer.canHandleVariableCommunicationStepSize,
            once_per_process=offer.canBeInstantiatedOnlyOncePerProcess,
            log_categories=tuple(name for name in _PROBLEM_LOGS if name in declared),
            serialises=offer.canGetAndSetFMUstate and offer.canSerializeFMUstate,
        )
    name = described.modelName or file.stem
    has_state_events = bool(described.numberOfEventIndicators)
    return Fmu(name, (file,), at, variables, fixed, file, interface, signals, internal_step_s, has_state_events, bounds)


def _description_alone(archive: zipfile.ZipFile, file: Path, at: Location) -> io.BytesIO:
    """An archive with only the checked description in it. Given the whole, FMPy parses other entries too."""
    if _DESCRIPTION not in archive.namelist():
        raise refusal(file, f"has no {_DESCRIPTION} at its top, so it is not an FMU; export it again", at)
    if archive.getinfo(_DESCRIPTION).file_size > MAX_SOURCE_BYTES:
        raise refusal(file, f"has a {_DESCRIPTION} over {MAX_SOURCE_BYTES // 2**20} MiB; export fewer variables", at)
    text = archive.read(_DESCRIPTION)
    if b"<!DOCTYPE" in text.replace(b"\0", b""):  # its entities could name other files
        raise refusal(file, f"has a DOCTYPE in its {_DESCRIPTION}; remove it", at)
    alone = io.BytesIO()
    with zipfile.ZipFile(alone, "w") as copy:
        copy.writestr(_DESCRIPTION, text)
    return alone


def _check_supported(described: Any, file: Path, at: Location) -> None:
    clocks = [item for item in described.modelVariables if item.type == "Clock"]
    if described.fmiVersion == "1.0":
        problem = "is an FMI 1.0 FMU; export it for FMI 2 or 3 co-simulation"
    elif described.coSimulation is None:
        offered = "model exchange" if described.modelExchange else "scheduled execution"
        problem = f"offers only {offered}; export it for co-simulation"
    elif clocks:
        place = f"{_DESCRIPTION}:{clocks[0].sourceline}"
        problem = f"has the clock {clocks[0].name} ({place}), and clocks are not supported; export it without clocks"
    else:
        return
    raise refusal(file, problem, at, "unsupported-fmu")


def _library(archive: zipfile.ZipFile, described: Any, file: Path, at: Location) -> str:
    import fmpy

    names = archive.namelist()
    folders = [fmpy.platform_tuple, *([fmpy.platform] if described.fmiVersion == "2.0" else [])]
    paths = [
        f"binaries/{item}/{described.coSimulation.modelIdentifier}{fmpy.sharedLibraryExtension}" for item in folders
    ]
    others = sorted({name.split("/")[1] for name in names if name.startswith("binaries/")} - {"", *folders})
    for path in filter(names.__contains__, paths):
        # FMI 2's `linux64` does not say which processor it means.
        with archive.open(path) as stream:
            head = stream.read(20)
        machine = _ELF_MACHINES.get(int.from_bytes(head[18:], "little"), "another processor")
        if not head.startswith(b"\x7fELF") or machine == fmpy.architecture:
            return path
        others.append(f"{path.split('/')[1]} built for {machine}")
    has = f"it has {', '.join(others)}" if others else f"it lacks {paths[-1]}"
    problem = f"has no binary for {fmpy.platform_tuple} ({has}); export or compile it for this platform"
    raise refusal(file, problem, at, "unsupported-fmu")


def _variables(
    described: Any, units: dict[str, str], file: Path, at: Location
) -> tuple[tuple[Signal, ...], dict[str, Variable], dict[str, str]]:
    items = [item for item in described.modelVariables if item.causality != "independent"]
    if sum(math.prod(item.shape) for item in items) > MAX_ELEMENTS:
        raise refusal(file, f"has more than {MAX_ELEMENTS} values; export fewer variables", at, "unsupported-fmu")
    signals: list[Signal] = []
    variables: dict[str, Variable] = {}
    fixed: dict[str, str] = {}
    settable: dict[tuple[str, int], str] = {}
    for item in items:
        indices = product(*(range(1, size + 1) for size in item.shape))
        names = tuple(f"{item.name}[{','.join(map(str, index))}]" if index else item.name for index in indices)
        fmi_type = item.type.replace("Enumeration", "Integer" if described.fmiVersion == "2.0" else "Int64")
        role = _ROLES.get(item.causality, "local")
        owner = item.name
        if role in ("input", "parameter"):
            owner = settable.setdefault((fmi_type, item.valueReference), item.name)
        if reason := _why_fixed(item, owner):
            fixed |= {name: f"{name} cannot be set from the scene because {reason}" for name in names}
            continue
        if not names:
            continue
        start = _start(item, len(names)) if role in ("input", "parameter") else None
        if role == "parameter" and start is None and item.shape:
            raise ValueError(f"the parameter {item.name} has no start values")
        signals.append(Signal(names, item.valueReference, fmi_type, item.variability != "continuous", start))
        unit = units[item.name]
        for index, name in enumerate(names):
            if name in variables:
                raise ValueError(f"two variables are named {name}")
            variables[name] = Variable(
                name,
                role,
                unit,
                start[index] if start else None,
                at,
                is_boolean=fmi_type == "Boolean",
                is_whole=not fmi_type.startswith(("Real", "Float")),
            )
    return tuple(signals), variables, fixed


def _attributes(alone: io.BytesIO) -> dict[str, dict[str, str]]:
    """Each variable's, over those of its declared type. FMPy loses `relativeQuantity`, and some bounds."""
    with zipfile.ZipFile(alone) as archive:
        root = ElementTree.fromstring(archive.read(_DESCRIPTION))

    def own(element: ElementTree.Element) -> dict[str, str]:
        is_fmi2 = element.tag in ("SimpleType", "ScalarVariable")
        return next(it for it in element if it.tag != "Annotations").attrib if is_fmi2 else element.attrib

    types = {it.get("name"): own(it) for it in root.iterfind("TypeDefinitions/*")}
    return {
        named.attrib["name"]: types.get(own(it).get("declaredType"), {}) | own(it)
        for it in root.iterfind("ModelVariables/*")
        for named in (it, *it.iterfind("Alias"))
    }


def _why_fixed(item: Any, owner: str) -> str:
    if item.type in ("String", "Binary"):
        return f"it is of type {item.type}, and ports hold numbers; export the FMU with the value that it needs"
    if item.causality == "structuralParameter":
        return "it is a structural parameter; export the FMU with the value that it needs"
    if item.causality == "calculatedParameter":
        return "the FMU calculates it; set the parameters that it follows from, or change it in the model"
    return f"it is another name for {owner}; set that" if owner != item.name else ""


def _start(item: Any, count: int) -> tuple[float, ...] | None:
    if item.start is None:
        return None
    values = tuple(float({"true": "1", "false": "0"}.get(word, word)) for word in item.start.split())
    if len(values) not in (1, count):
        raise ValueError(f"{item.name} has {len(values)} start values for {count} elements")
    return values * (count // len(values))

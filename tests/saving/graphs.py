"""Walks the objects of two runs side by side, to find what saving has forgotten."""

import sqlite3
from array import array
from collections import deque
from functools import cached_property, partial
from types import BuiltinFunctionType, FunctionType, GeneratorType, MethodType, ModuleType

import numpy as np
from msgspec import Struct

# By class, what may differ between a run and its restored copy. Each is a cache, or is written before it is read.
SCRATCH = {
    "Run": "wall_s _recording checkpoints counts what_if _on_line",
    "Tape": "_block _due _alarm on_alarm consumers previewers",
    "Kernel": "arguments results _targets _may_compile _addresses _code run",
    "Backlog": "_operations _waiting",
    "PortRanges": "_found _causes",
    "Meter": "fuel",
    "Strides": "_change _after _wired",
    "LongSteps": "_times _earlier _most_errors _from _long_table _tables _frozen _fallbacks",
    "Threshold": "_clear",
    "Obstacles": "_cones",
    "Glimpses": "_tubes",
    "Agenda": "_foresight _waits",
    "Host": "resolve_module",
    "Evaluator": "_values",
    "World": "_tallies _tallied_at dispatch read_module",
    "Skyline": "_ray _ray_address",
    "Sky": "_tick _frames",
    "Series": "closed inside unsure signals _unclosed",
    "Alarms": "_record",
    "Briefing": "_record",
    "Simulation": "inputs",  # which come from the record
    "ScriptUnit": "natives getters namespace",
    "EventPrims": "_flags",
    "Headings": "_tick _tick_view origins targets _meets _any _next",
    "ModelGroup": "_tick _doubted _next_view _slopes",
    "Ramps": "_tick _next slopes",
    "Machine": "lags delay_sources delay_slopes table_arguments",
    "Refiner": "_switched _from_afar _jumped",
    "Tracer": "_resolution _spent _state _screened_for _is_screened _workload _screens _find_bend _find_jolt",
    "BoundedLeastSquares": "_target",
    "Watched": "_screens",
    "MissedPulses": "_columns",
    "HeavensLine": "_heavens _knot line",
    "Orbiting": "_tick _guides _sights _low actions",
    "Flight": "tick span",
    "FlyingEngine": "_gaps _forces _logged _breaking time _weights _wrenches _near _steps _view",
    "Gravimeters": "_tick actions",
    "Physics": "_strays _rays _loads _driven_count _servos _undriven interventions",
    "Surveyor": "_surface",
    "Following": "_pieces _planned _halfway _arrival",
    "ContactPorts": "_pairs _sole _shared",
    "Drivetrains": "_grounds _motors _stood_on _treads loads",
    "SubstepLog": "states",
    "SpatialEngine": "_forces _logged _breaking time _weights",
    "Contacts": "_layouts _lift _gaps pulses _listing",
    "Treads": "_normals _inputs _restored _turns",
    "Surface": "_keys _pool _to_lattice _firsts _widths _corners",
    "Footing": "is_fast",
    "Substepper": "run",
    "Stepper": "_lengths follow_ground",
    "Rays": "_geom _normal",
}
_NATIVE = ("casadi", "pymunk", "_cffi_backend", "pxr", "_struct", "operator", "tempfile", "threading", "_thread")
_UNSEEN = (type, ModuleType, BuiltinFunctionType, GeneratorType, sqlite3.Connection)


def differences(first, second):
    """The path of each. The tasks' generators and Chipmunk's memory show only in how the runs go on."""
    found, seen, due = [], {}, deque([("run", first, second)])
    while due:
        path, a, b = due.popleft()
        if a is b or (id(a), id(b)) in seen:
            continue
        seen[id(a), id(b)] = a, b
        if type(a) is not type(b):
            found.append(f"{path}: {type(a).__name__} and {type(b).__name__}")
        elif isinstance(a, int | float | str | bytes | bytearray | np.generic | range | slice | array):
            found += [f"{path}: {a!r:.60} and {b!r:.60}"] * (repr(a) != repr(b))
        elif isinstance(a, np.ndarray | memoryview):
            found += [path] * (a.shape != b.shape or a.tobytes() != b.tobytes())
        elif (ours := _members(a)).keys() != (theirs := _members(b)).keys():
            found.append(f"{path}: only one has {sorted(map(str, ours.keys() ^ theirs.keys()))[:5]}")
        else:
            due += ((f"{path}.{name}", ours[name], theirs[name]) for name in ours)
    return found


def _members(it):
    kind = type(it)
    if isinstance(it, _UNSEEN) or kind.__module__.startswith(_NATIVE):
        return {}
    if isinstance(it, dict):
        return dict(enumerate(part for pair in it.items() for part in pair))
    if isinstance(it, set | frozenset):
        return dict.fromkeys(item if isinstance(item, int | str | tuple) else type(item) for item in it)
    if isinstance(it, list | tuple | deque):
        return dict(enumerate(it))
    if kind is MethodType:
        return {"self": it.__self__, "function": it.__func__}
    if kind is partial:
        return {"function": it.func, "arguments": it.args}
    if kind is FunctionType:
        return {"name": it.__qualname__, **{at: cell.cell_contents for at, cell in enumerate(it.__closure__ or ())}}
    if kind.__name__ == "MjModel":
        fields = {name: getattr(it, name) for name in dir(it) if not name.startswith("_")}
        arrays = {name: field for name, field in fields.items() if isinstance(field, np.ndarray)}
        return arrays | {"step": it.opt.timestep, "tolerance": it.opt.tolerance, "inertia": it.stat.meaninertia}
    if kind.__name__ == "MjData":
        return {name: getattr(it, name) for name in ("qpos", "qvel", "act", "qacc_warmstart", "qfrc_applied")}
    slots = kind.__struct_fields__ if isinstance(it, Struct) else getattr(kind, "__slots__", ())
    names = vars(it) if kind.__dictoffset__ and not slots else slots
    scratch = {name for base in kind.__mro__ for name in SCRATCH.get(base.__name__, "").split()}
    lazy = {name for name in names if isinstance(getattr(kind, name, None), cached_property)}
    return {name: getattr(it, name) for name in names if name not in scratch | lazy}

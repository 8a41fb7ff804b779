"""A Python program as data, which another process can be sent."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Literal

from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_runtime.cosim.listing import Listing


class Module(Struct, frozen=True):
    name: str
    file: str  # empty for a folder with no __init__.py
    source: bytes
    is_package: bool = False


class Declared(Struct, frozen=True):
    name: str
    role: Literal["input", "output", "parameter", "local"]
    unit: str
    default: float | None
    at: Location
    discrete: bool = False
    is_unused: bool = False  # an input or a parameter whose value reaches nothing
    start: float | None = None  # a State's, as it is declared


class Code(Struct, frozen=True):
    form: Literal["class", "script"]
    modules: tuple[Module, ...]  # the program's own first, then those of the Twin that it imports
    class_name: str = ""
    ports: tuple[Declared, ...] = ()  # a script's; a class declares its own


class Job(Struct, frozen=True):
    code: Code
    path: str  # of the prim
    timeout_s: float
    parameters: Mapping[str, float] = {}
    seed: int = 0
    seeds_numpy: bool = False
    folder: str = ""  # below which the files that it may read lie at their own paths
    listing: Listing = Listing()
    environment: Mapping[str, str] = {}


class Ask(IntEnum):
    """Of a program that runs apart. Each gets one Reply."""

    LOAD = 1  # a Job
    DESCRIBE = 2
    START = 3  # the inputs and the parameters
    STEP = 4  # the time, the step and the inputs
    DRAWS = 5  # its one output says whether it has drawn from the seed


class Reply(Struct, array_like=True):
    outputs: list[float] = []
    printed: list[str] = []
    ports: list[Declared] = []
    fault: tuple[str, str, Location, str] | None = None  # its kind, message, place and variable
    sought: list[str] = []  # glob patterns, from its folder, by which it would find more if the Twin had more
    seen: dict[str, str] = {}  # what it has newly read outside the Twin, with digests

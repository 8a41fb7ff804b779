"""What a row of the table of kinds says, and what it is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic, InputError, Location
from luncosim_core.readings import Direction
from luncosim_runtime import rhai
from luncosim_runtime.cosim.headings import InputCourse
from luncosim_runtime.cosim.kernel import Workload
from luncosim_runtime.cosim.participant import Participant
from luncosim_runtime.cosim.traces import Tracing
from luncosim_runtime.cosim.wires import Wiring
from luncosim_runtime.modelica.differences import Formula
from luncosim_runtime.modelica.model import ModelSource, Notice, Variable
from luncosim_runtime.modelica.program import Motion, Named
from luncosim_runtime.modelica.response import Response
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.modelica.units.packing import Packed
from luncosim_runtime.physics.ports import PhysicsPort
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.world import World
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import AuthoredPort, Mission, ProgramPrim
from luncosim_runtime.scene.program_forms import ProgramForm

Code = TypeVar("Code")


class Request(Struct, frozen=True):
    """A program to load, or a network of them."""

    program: ProgramPrim
    ports: Sequence[AuthoredPort]  # those that its prim declares
    values: Mapping[str, float]  # that the scene gives its inputs and parameters, as USD spells them
    generated: ModelSource | None = None  # a network's source


class Loader(Struct, frozen=True):
    mission: Mission
    assets: Assets  # a file that a program names is to be found through these
    finder: Finder
    progress: Callable[[str], None]
    report: Callable[[Request, Iterable[Diagnostic]], None]  # problems that do not hide the program's ports


class Definition(Struct, Generic[Code], frozen=True, eq=False):
    """A loaded program. The first four fields are enough; the others let the checks see further into it."""

    name: str
    variables: Mapping[str, Variable]  # its ports and parameters
    files: tuple[Path, ...]  # all that it is made from; they are fingerprinted, and kept in records
    code: Code  # whatever its kind builds it from
    packages: tuple[str, ...] = ()  # the installed Python packages that it runs, which are fingerprinted too
    motions: Mapping[str, Motion] = {}  # what can change each output, where that is known
    bounds: Mapping[str, tuple[float, float]] = {}  # that preflight is to hold each parameter to
    fixed: Mapping[str, str] = {}  # for each name that cannot be set, a message that says why and what to do
    structural: Mapping[str, float | None] = {}  # parameters outside `variables`, which take effect as it is loaded
    temperatures: Mapping[str, Formula] | None = None
    # Each part of its text that can never act, in words, with the outputs that it leads to.
    dead_parts: Mapping[str, tuple[str, ...]] = {}
    # By parameter, the same for a value that it was given to no effect.
    idle_values: Mapping[str, tuple[str, tuple[str, ...]]] = {}
    unused: frozenset[str] = frozenset()  # the parameters and inputs that can have no effect
    derives: Mapping[str, tuple[str, ...]] = {}  # for each parameter that only goes into others, those others
    gates: Mapping[str, tuple[str, ...]] = {}  # for each input, those that keep it from any effect while they are 0
    states: tuple[str, ...] = ()  # the variables that it integrates
    searched: tuple[Path, ...] = ()  # programs whose evidence lapses if a file appears under a name that they hold
    # For a cluster's workers: what they are sent from the compiler's cache, and folders that they are sent whole.
    compiled: tuple[ModelSource, ...] = ()
    folders: tuple[Path, ...] = ()
    equations: Packed = Packed()  # that its variables with no unit are in
    sources: Sequence[Path] = ()  # the files that their places count
    extras: tuple[str, ...] = ()  # the inputs that only add to a term of its own
    feeds: Mapping[str, tuple[str, ...]] = {}  # the outputs that an input can change, if that is not all
    # From the parameters that are given, the values of all. Without it, each other one has its default.
    derive: Callable[[Mapping[str, float]], Mapping[str, float]] | None = None
    # Of an added kind: loads it again, for that prim with those parameters.
    reload: "Callable[[ProgramPrim, Mapping[str, float]], Definition[Any] | InputError] | None" = None


class Instance(Struct, Generic[Code], frozen=True):
    """A loaded program with its place in one run."""

    program: ProgramPrim
    definition: Definition[Code]
    parameters: Mapping[str, float]  # those that the scene sets
    slots: Mapping[str, int]  # of each variable that is no parameter, in the port array
    period: int  # in ticks
    given_at: Mapping[str, Callable[[], Location]]  # where each parameter's value was authored


class Host(Struct, frozen=True):
    """The run that participants are built for."""

    mission: Mission
    world: World  # its ports, clock, events, log and seed
    tracing: Tracing
    slots: Mapping[tuple[str, Direction, str], int]  # of what the kinds' `ports` gave
    scripts: Mapping[ProgramPrim, Sequence[rhai.ParsedScript]]
    workload: Callable[[int], Workload]  # of a kernel with that period
    sought: Callable[[Path, str], None]  # a program looked for a glob pattern, from its folder, and found no more
    outside: Callable[[Mapping[str, str]], None]  # takes a mapping that grows with what a program reads unlisted
    unexercised: dict[str, str] = {}  # a finer run fills it: by program, words on what its prim gives to no effect


class Reporter(Protocol):
    notices: list[Notice]  # the run takes them after each tick


class Equations(Protocol):
    """A participant that knows its own conditions, which verdicts and the finer run ask about."""

    def latches(self, slot: int, peaks: bool) -> Sequence[tuple[Named, float]]: ...

    def missed_starts(self, time: float) -> Sequence[tuple[str, Named]]: ...

    def responses(self) -> Mapping[str, Response]: ...

    def sweep(self, courses: Mapping[int, InputCourse], wiring: Wiring) -> None: ...


class Built(Struct, frozen=True):
    participants: Mapping[str, Participant] = {}  # by what an operator is told of each
    scripts: Sequence[PolicyScript] = ()
    reporters: Sequence[Reporter] = ()
    equations: Sequence[Equations] = ()


Load = Callable[[Sequence[Request], Loader], Sequence[Definition[Any] | InputError]]
Build = Callable[[Sequence[Instance[Any]], Host], Built]


class Kind(ProgramForm, frozen=True, eq=False, kw_only=True):
    build: Build  # all of its instances at once, so that they can step as one
    load: Load | None = None  # one answer for each request; a kind that takes files and is no script needs it
    ports: Callable[[Mission], Iterable[PhysicsPort]] = lambda _mission: ()  # that it puts on prims with no program
    needs_trust: str = ""  # why, as in "is an FMU, so it runs native code"
    loads_safely: bool = False  # its `load` runs nothing of the Twin's, so its ports are checked even without trust
    check: Callable[[Sequence[Request], Loader], None] | None = None  # in place of `load`, when there is no trust


def load_each(define: Callable[[Request, Loader], Definition[Any]]) -> Load:
    """`define` raises InputError for a program that it refuses."""

    def attempt(request: Request, loader: Loader) -> Definition[Any] | InputError:
        try:
            return define(request, loader)
        except InputError as problem:
            return problem

    return lambda requests, loader: [attempt(request, loader) for request in requests]


def build_each(make: Callable[[Instance[Any], Host], Participant]) -> Build:
    return lambda instances, host: Built({instance.program.path: make(instance, host) for instance in instances})

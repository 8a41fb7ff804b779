"""A translated model as the cache holds it: plain data and serialised CasADi functions.

A location here names its file by position in the model's bundle, so an entry stays valid when files move.
"""

from typing import Literal

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic, Location
from luncosim_runtime.modelica.differences import Formula
from luncosim_runtime.modelica.units.packing import Packed

Role = Literal["input", "output", "parameter", "local"]
ActionKind = Literal["error", "warning", "terminate"]
# What can change an output: only events; those and the inputs; only the passing of time; any of these.
Motion = Literal["stepwise", "held", "continuous", "mixed"]

NO_EFFECT = "modelica-no-effect"  # the code for what is written, and then dropped
EXACT_TEST = "modelica-exact-test"  # the code for `==` or `<>` on a value that moves
NO_START = "no-start"  # the code for a temperature that would begin at 0 K
BOUND_SLACK = 1e-4  # by which rounding and a solver's error may take a value past its `min` or `max`
LEAST_BOUND = 1e-14  # a smaller one only says that a value is not 0, and tells nothing of its size
# Where a step is split to estimate its error. Irrational, so that no periodic signal looks flat at every node.
SPLIT = (3 - 5**0.5) / 2
# Where a refined step samples the signals that `delay` reads.
DELAY_NODES = (0.0, 0.17, 0.47, 0.81, 1.0)

# The first entries of the work vector, which is the argument of every function.
TIME, END_TIME, STEP, CLOCK_TIME, TOLERANCE, INDICATOR_NOISE, SLIDING = range(7)
HEADER_SIZE = 7
# A delayed signal is a polynomial in (time - origin) / length: those two, then a coefficient for each node.
DELAY_SIZE = 2 + len(DELAY_NODES)
# For each axis, a table's present piece has two bounds and the origin of its polynomial. The weights follow.
AXIS_SIZE = 3
EVENT_RESOLUTION_S = 1e-11
# A sample within this share of a step from a communication point is taken at that point.
SAMPLE_SLACK = 1e-7
# An indicator that bends by less than this share of the tolerance is taken to be straight.
NOISE_SHARE = 1e-3
# In units of its distance from a straight line at SPLIT: how far a phase may stray, and the change that is monotonic.
CORNER_REACH, CORNER_MONOTONIC = 2.5, 17.0


class Named(Struct, frozen=True):
    name: str
    at: Location


class Declared(Struct, frozen=True):
    """A public scalar. A parameter that cannot be set says why in `fixed_because`."""

    name: str
    role: Role
    unit: str
    default: float | None
    at: Location
    fixed_because: str = ""
    literal: str = ""  # "real", "integer" or "boolean", if a modification can set it
    is_level: bool | None = None  # what a temperature's `absoluteValue` says
    is_boolean: bool = False
    is_whole: bool = False  # a Boolean, an Integer or an enumeration
    least: float | None = None  # its own `min` and `max`, where they are plain numbers
    most: float | None = None


class Action(Struct, frozen=True):
    """An `assert` or a `terminate`. None in the message stands for a number that the model computes."""

    kind: ActionKind
    message: tuple[str | None, ...]
    at: Location
    momentary: bool  # it belongs to one pass of an event, not to the values that the event ends with
    bounded: str  # the input whose bounds it checks, if it is no statement of the model


class Latch(Struct, frozen=True):
    """A Real that a `when` copies a value into."""

    variable: Named
    memory: int  # holds when it was first assigned, or -1
    is_peak: bool = False  # it keeps a running maximum or minimum


class Cells(Struct, frozen=True):
    """A table as polynomials. The bytes are arrays of floats."""

    knots: tuple[bytes, ...]  # of each axis
    weights: bytes  # by the cell of each axis, then the power of each
    periodic: bool
    jumps: bool


class Lookup(Struct, frozen=True):
    """One use of a table that is kept as data."""

    cells: Cells
    start: int  # with `stop`, where its present piece is among the limits
    stop: int
    switch: int  # the memory that is set while an argument is outside that piece
    may_chatter: bool


class Layout(Struct, frozen=True):
    """Where each part of the work vector starts. From `states` to `delays` is what changes as time passes."""

    slopes: int  # of the inputs, which come first, after the header; 0 while they are held
    parameters: int
    states: int
    tears: int  # the unknowns that nonlinear loops iterate on
    memory: int  # discrete variables, relations and conditions
    limits: int  # left limits, for `pre` of a continuous variable; each table's present piece; the peaks of states
    delays: int
    size: int


class Fusion(Struct, frozen=True):
    """What the fused step needs to know of the state Jacobian."""

    rows: tuple[int, ...]  # with `columns`, the entries that a function of the Jacobian can have
    columns: tuple[int, ...]
    varying: tuple[int, ...]  # states whose feedback on themselves changes during a run


class Experiment(Struct, frozen=True):
    """The model's `experiment` annotation. Times are in seconds, and None is what it does not give."""

    start: float | None = None
    stop: float | None = None
    interval: float | None = None
    tolerance: float | None = None


class DeadPart(Struct, frozen=True):
    """A part of a model's text that can never act."""

    why: Named
    outputs: tuple[str, ...]  # that it leads to


class IdleValue(Struct, frozen=True):
    """A parameter whose value does nothing."""

    parameter: Named
    why: str
    outputs: tuple[str, ...]  # that it seems meant for
    modifier: Location | None  # if the model's text gives it a value


class Program(Struct, frozen=True):
    name: str
    at: Location
    declared: tuple[Declared, ...]
    layout: Layout
    inputs: tuple[Named, ...]
    outputs: tuple[Named, ...]  # outputs and locals
    parameters: tuple[Named, ...]
    states: tuple[Named, ...]
    tears: tuple[Named, ...]
    memory: tuple[Named, ...]
    initial_tears: tuple[Named, ...]
    guessed: tuple[int, ...]  # the memory that an event has to guess, because it is in a loop
    watched: tuple[int, ...]  # the memory that can change between communication points
    margin_owners: tuple[int, ...]  # for each event indicator, its place in `watched`
    actions: tuple[Action, ...]
    delays: tuple[Named, ...]
    varying_delays: tuple[int, ...]
    motions: tuple[Motion, ...]  # of each output
    output_corners: tuple[tuple[int, ...], ...]  # for each output, its corners among those of `between`
    repeating_corners: frozenset[int]
    fusion: Fusion | None
    functions: dict[str, str]
    backed_up: tuple[int, ...] = ()  # the memory of relations that may switch ever faster, until a second bound acts
    held_delays: tuple[int, ...] = ()  # of fixed length, and of a signal that only events and inputs change
    lookups: tuple[Lookup, ...] = ()
    knots: frozenset[float] = frozenset()  # of the tables that are written into the equations
    latches: dict[str, tuple[Latch, ...]] = {}  # by the outputs that follow from them alone
    missed_starts: tuple[Latch, ...] = ()  # each at a `when` whose condition may hold from the start
    dead_parts: tuple[DeadPart, ...] = ()
    idle_values: tuple[IdleValue, ...] = ()
    unit_errors: tuple[Diagnostic, ...] = ()  # they count only in a Twin's own files
    exact_inputs: dict[str, Named] = {}  # those that are tested with `==` or `<>`, so must not move continuously
    fractions: frozenset[str] = frozenset()  # the variables with no unit that are shown to be fractions of 1
    temperatures: dict[str, Formula] = {}
    equations: Packed = Packed()
    unused: frozenset[str] = frozenset()  # the parameters and inputs that can have no effect
    # Both hold unless the scene varies a switch of the standard library's part that the parameter is in.
    ruled_out: frozenset[str] = frozenset()  # more parameters that have no effect
    switched_off: dict[str, Diagnostic] = {}  # by parameter, the values in the model's text that have none
    derives: dict[str, tuple[str, ...]] = {}  # for each parameter that only goes into others, those others
    # For each parameter that became a number and is named only in defaults, the inputs and parameters that have those.
    only_defaults: dict[str, tuple[str, ...]] = {}
    gates: dict[str, tuple[str, ...]] = {}  # for each input, those that keep it from having any effect while they are 0
    extras: tuple[str, ...] = ()  # the inputs that only add to a term of its own
    feeds: dict[str, tuple[str, ...]] = {}  # the outputs that an input can change, if that is not all
    experiment: Experiment = Experiment()

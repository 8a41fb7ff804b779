"""What the monitors must know of a scene, beyond its samples. Times are in ticks."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from luncosim_core.units import UnitError, has_levels
from luncosim_runtime.cosim.sums import Sum
from luncosim_runtime.verification.delays import Delay
from luncosim_runtime.verification.measures import EventName, Measure

MOST_STAGES = 8  # that a cause is followed through
PARAMETER, GRAVITY = ".lunco:param:", ".gravityMagnitude"  # in the names of the constants that are no ports

Intervals = tuple[tuple[float, float], ...]  # closed, and in rising order
UNBOUNDED: Intervals = ((-math.inf, math.inf),)


class TriggerStage(Struct, frozen=True):
    """A model on the way to an event's trigger."""

    period: int
    inputs: tuple[int, ...]  # the outputs that its wires come from


class PortFacts(Struct, frozen=True):
    unit: str = ""
    continuous: bool = False  # it moves between its samples; else it holds each
    lateness: float = 0.0  # how late a held port may show a change
    bodies: frozenset[str] = frozenset()  # the mechanism that it belongs to, or that a model computes it from
    valid: tuple[int, ...] = ()  # the flags without which it means nothing
    held_by: str = ""  # the vehicle whose handover makes it a placeholder
    unwritten: bool = False  # nothing gives it a value
    has_default: bool = False  # it is a model's input, for which the model has a value other than 0
    placeholder: str = ""  # why it rests on a port that the scene cannot compute
    first_sample: int = 0  # until then it holds a sampled program's start value
    starts_blank: bool = False  # it tells of the tick before, so at tick 0 it holds a zero that means nothing
    stillness: str = ""  # why it cannot change, if the scene keeps it from that
    is_contact: bool = False
    untouchable: str = ""  # why nothing can raise the contact behind it
    is_shifted: bool = False  # a wire added a temperature scale's offset to what it holds
    is_level: bool = False  # a temperature that is known to be no difference
    seems_level: bool = False  # a temperature that is a level unless its measure says otherwise
    may_be_celsius: bool = False  # a level in K less 273.15, which is a difference or a level on the wrong scale
    is_size: bool = False  # it is a body's speed
    is_boolean: bool = False  # it is only ever 0 or 1
    is_fraction: bool = False  # of 1, though it may state no unit
    hides_jumps: bool = False  # the line between two of its points may stand for a jump
    is_polled: bool = False  # a script may read it
    is_commanded: bool = False  # a script may set it
    peak: float = 0.0  # if it is an average over a duty cycle, the most that it may stand for, in SI
    wraps_at: float = math.inf  # for an angle, the largest size that it can have
    least: float = -math.inf  # that a port of its kind can read, in its own unit
    most: float = math.inf
    part_of: str = ""  # the quaternion or the normal, of length 1, that it is a part of
    stage: TriggerStage | None = None  # the model that computes it

    def why_unwritten(self, name: str) -> str:
        if self.untouchable:
            return f"{name} cannot leave 0: {self.untouchable}"
        return f"nothing writes {name}; wire it, or give it a value"


class RangeCause(Struct, frozen=True):
    """The first output on the way to a port that its model keeps in, or else the port's own source."""

    output: str  # with its place
    is_command: bool
    wire: str = ""  # the factor or the offset that keeps the port from rising with a flag


class Stop(Struct, frozen=True):
    """A number at which a model halts or resets the state that a port shows. All are in the port's own unit."""

    level: float
    blur: float  # how near to it counts as on it
    reach: float  # how far past it a limit is about it; below 0 for a floor
    output: str  # with its place


class PortRange(Struct, frozen=True):
    """What a port can hold in any run."""

    possible: Intervals = UNBOUNDED
    written: Intervals = UNBOUNDED  # if every branch of the models behind it could be taken, and none were a stub
    cause: RangeCause | None = None  # None if it may be anything


class Limit(Struct, frozen=True):
    """A level of a port, in the port's own unit."""

    slot: int
    level: float
    is_ceiling: bool

    def protects(self, other: "Limit") -> bool:
        """Whether the port cannot get past the other without reaching this one."""
        is_nearer = self.level <= other.level if self.is_ceiling else self.level >= other.level
        return is_nearer and (self.slot, self.is_ceiling) == (other.slot, other.is_ceiling)


class Trigger(Struct, frozen=True):
    slot: int
    sources: tuple[int, ...]
    wait: float  # its qualification time
    latched: bool
    quantity: str = ""  # the port that it is wired to unscaled, if that is a quantity rather than a condition
    unit: str = ""  # of that port, if it has a dimension
    gain: float = 0.0  # of the wire from its one source, if that has no unit and may jump, as a flag does


class Reach(Struct, frozen=True):
    """The least and the most that a port has held, with their ticks where those are known."""

    low: float = -math.inf
    high: float = math.inf
    low_at: float | None = None
    high_at: float | None = None


class Trip(Struct, frozen=True):
    """A threshold behind an event or a flag."""

    name: str  # of the quantity
    slots: tuple[int, ...]
    level: float
    is_ceiling: bool
    unit: str = ""
    is_needed: bool = True  # there is no other way to the event
    is_prompt: bool = True  # it need not be passed for long
    is_dead: bool = False  # it lies beyond the two values of a flag
    formula: Callable[..., float] | None = None  # of the ports, unless the quantity is one of them
    reaches: Callable[[], list[Reach]] | None = None  # for a quantity that has no port

    def of(self, *values: float) -> float:
        return self.formula(*values) if self.formula else values[0]


class Reliance(Struct, frozen=True):
    """What one check reads, and when it stops reading."""

    slots: set[int]  # with the triggers of its events
    ends: set[float]  # of its windows that close at a time, and of the case
    has_script_edge: bool  # a script's event opens or closes a window
    is_polled: bool  # it counts on an event from a script that watches the scene
    paired: Sequence[set[int]] = ()  # the ports whose values at one moment are set against each other
    starts: Sequence[float] = ()  # of its windows that open at a time, and whose first value it takes
    lateness: float = 0.0  # the ticks after an event in which it may read, as a script hears of one late


class Setback(Struct, frozen=True):
    """A failure in the mission that no script dealt with."""

    tick: int
    what: str
    events: tuple[str, ...]  # that announce it
    is_damage: bool = False  # no later event shows that the case expected it


class Cap(Struct, frozen=True):
    """A range that physics holds a port to."""

    what: str
    low: float
    high: float
    is_sole: bool = True  # nothing else adds to the port, so a value past the range is only the solver's give


class Carried(Struct, frozen=True):
    """A body's least and greatest mass, and the mass of the bodies that are joined under it."""

    least: float
    most: float
    rest: float
    part: str  # one of those


class Look(NamedTuple):
    """Ports and events, and the first and the last tick at which they counted."""

    slots: Sequence[int]
    events: Sequence[EventName]
    since: float
    last: float
    valued: tuple[Sequence[int], float]  # the ports whose values decided, and the tick by which all were read
    triggers: Sequence[int] = ()  # of those events
    is_at_event: bool = False  # they are read at an event, or up to one
    is_of_impact: bool = False  # by the requirement's words


class SceneOrigins:
    """Why the values of some ports came from nowhere. With no scene behind them, each is what was measured."""

    def unfed(self, slots: Iterable[int], end: float, *, is_still: bool) -> str:
        """The input behind them that is 0 because nothing writes it. `is_still` says that they never moved."""
        return ""

    def unexercised(self, slots: Iterable[int], end: float) -> str:
        """Of ports that stayed at 0: why that shows nothing, unless it has a sound reason."""
        return ""

    def unmet(self, slots: Collection[int], end: float) -> str:
        """The contact that was yet to come, if they would show its shock."""
        return ""

    def under_way(self, slots: Collection[int], end: float, *, is_turning: bool) -> str:
        """The swing, stroke or flight that those show, and that the case's end cut short."""
        return ""

    def unlanded(self, slots: Collection[int], end: float, *, is_last: bool) -> str:
        """The contact that was yet to come to the body whose speed they show, or with `is_last` any of its motion."""
        return ""

    def void(self, slots: Collection[int], events: Iterable[EventName], since: float, until: float) -> str:
        """The reading behind them that meant nothing at some time that bears on those ticks."""
        return ""

    def was_zero(self, slot: int, end: float) -> bool:
        """From the start to that tick."""
        return False

    def why_portless(self, prim: str) -> str:
        """Why a prim of the scene lacks the ports of its type, if it does."""
        return ""

    def clamped(self, slots: Iterable[int], end: float) -> str:
        """The command that its actuator cannot follow, if it is one of them, or is fixed and behind them."""
        return ""

    def unheeded(self, slots: Iterable[int]) -> str:
        """The value of the scene behind them that physics could not honour."""
        return ""

    def foreign_contact(self, look: Look, end: float) -> str:
        """The body that it reads, if only another's touch raised its event, and the body's own was meant."""
        return ""

    def caps(self, slot: int) -> list[Cap]:
        """In the port's unit."""
        return []

    def reach(self, slot: int) -> Reach:
        return Reach()

    def carried(self, slot: int, measured: Iterable[int]) -> Carried | None:
        """For a body's mass. Bodies whose masses are measured are left out."""
        return None

    def follower(self, slot: int) -> tuple[str, float, float] | None:
        """For a joint's target: the output that follows it, with its least and greatest value."""
        return None

    def upright(self, slot: int) -> tuple[str, float, float] | None:
        """For a port along Z on a Z-up stage: the port that is up, with its least and greatest value."""
        return None


class SceneFacts:
    """With no scene behind them, each sample holds for its tick and each event comes exactly at its tick."""

    triggers: Mapping[tuple[str, str], list[Trigger]] = {}  # by the event's name and source
    heard: frozenset[str] = frozenset()  # the events that a script may be waiting for

    constants: Mapping[str, tuple[float, str]] = {}  # by port, each value that the whole run has, with its unit
    origins = SceneOrigins()

    watches_contact = False  # some script reads a body's contact

    is_log = False  # the rows are a test's. They fall anywhere in a tick, and nothing is known between them

    def gap(self, measure: Measure, slots: Iterable[int], last: float) -> str:
        """What a log lacks of those columns or of the measure's events, within its times and up to that tick."""
        return ""

    def mistaken_column(self, measure: Measure) -> str:
        """Why the measure looks meant for another column of a log."""
        return ""

    def lost_event(self, measure: Measure, tick: float, is_ceiling: bool) -> str:
        """The gap in a log that may hide an event, and so may be all that made the measure fail at that tick."""
        return ""

    def port(self, slot: int) -> PortFacts:
        return PortFacts()

    def delays(self, slots: Collection[int]) -> Mapping[int, Delay]:
        """Of ports that are set against each other: how to read those that a step reaches before the others."""
        return {}

    def skew(self, slots: Collection[int]) -> tuple[int, str]:
        """For how long those ports may show a step in part, even with their `delays`, and why."""
        return 0, ""

    @property
    def is_finer(self) -> bool:
        return False

    def added(self, delay: Delay, ticks: Sequence[int]) -> list[float]:
        """To its samples of those ticks, as a finer run gave them to the first model on the way."""
        return [0.0] * len(ticks)

    def is_parameter(self, name: str) -> bool:
        """Whether a name that is no port's is that of a model's parameter."""
        return False

    def stages_behind(self, slots: Iterable[int]) -> set[TriggerStage]:
        """The models that compute those outputs, and those that feed them."""
        found: set[TriggerStage] = set()
        for _ in range(MOST_STAGES):
            stages = {stage for slot in slots if (stage := self.port(slot).stage)} - found
            found |= stages
            slots = [slot for stage in stages for slot in stage.inputs]
        return found

    def sources_of(self, slots: Iterable[int]) -> set[int]:
        """The ports that no wire writes, and that these are or are wired from."""
        return set(slots)

    def leads_to(self, constant: str, slots: Iterable[int]) -> bool:
        """Whether another value of it could change those ports."""
        return False

    def contradicts(self, slot: int, unit: str) -> bool:
        """Whether a port that states no unit is computed as if it had another."""
        return False

    def start_of(self, slot: int) -> float | None:
        """The port's value as the run began, if that is known."""
        return None

    def made_of(self, slot: int) -> Sum:
        """The port in terms of those that it only forwards."""
        return Sum({slot: 1.0})

    def muted(self, slots: Iterable[int]) -> str:
        """A wire with a factor of 0 that leads to those ports, if there is one."""
        return ""

    def lateness(self, name: str, source: str) -> float:
        """For an event that no prim raises, how long before its tick the cause may have come."""
        return 0.0

    def unresolved(self, reliance: Reliance) -> str:
        """Why this run cannot show that check to hold, though its rows do."""
        return ""

    def glitch(self, slots: Iterable[int], tick: float) -> str:
        """Why what those ports read at that time may come only from the delay of the models on the way."""
        return ""

    def setbacks(self) -> Iterator[Setback]:
        return iter(())

    def unended(self, slots: Sequence[int], events: Sequence[str], end: float, *, overdue: bool) -> str:
        """An activity of a plan behind those ports or events that had not ended, in a case that ends then."""
        return ""

    def unarrived(self, slots: Sequence[int], end: float) -> str:
        """The drive behind those ports that had not reached its goal, in a case that ends then."""
        return ""

    def passed_by(self, tick: float, end: float) -> str:
        """The station that a vehicle had left by that tick with a stay or another figure unheeded."""
        return ""

    def timed_out(self, tick: float, end: float) -> str:
        """The drive that had timed out by that tick, and whose goal was never reached."""
        return ""

    def is_state(self, slots: Iterable[int]) -> bool:
        """Whether they show only states of models, which start where the scene puts them."""
        return False

    def unfinished(self, end: float, forbidden: Collection[str]) -> str:
        """What kept a script from some of its steps by then. One that waits to raise a forbidden event is a monitor."""
        return ""

    def untested(self, slots: Sequence[int], end: float, *, skipped: bool = False, limits: Sequence[Limit] = ()) -> str:
        """What a script was to do to those ports, and had not when the case ended, or else had skipped for good.

        What it does only to guard one of the `limits` is a contingency.
        """
        return ""

    def invalid(self, slots: Iterable[int], events: Iterable[EventName], tick: float) -> str:
        """The warning-level assert that a model behind those ports or events had broken by then."""
        return ""

    def spun(self, slots: Iterable[int], events: Iterable[EventName], tick: float) -> str:
        """The body behind those ports or events that had by then turned too far in a tick for what is fixed to it."""
        return ""

    def fallen(self, slots: Iterable[int], tick: float, end: float) -> str:
        """The vehicle behind those ports that had begun to fall by that tick, and had not landed by the end."""
        return ""

    def cut_short(self, slots: Sequence[int], end: float) -> str:
        """What a script had still to do to those ports when the case ended."""
        return ""

    def range_of(self, slot: int, until: float) -> PortRange:
        return PortRange()

    def range_while(self, slot: int, flag: int, *, is_up: bool) -> PortRange:
        """By the flag's own tests of that port, where one model computes both."""
        return PortRange()

    def are_exclusive(self, halves: Mapping[int, tuple[float, float]]) -> bool:
        """Whether one model keeps two ports from both lying in those ranges, as it computes one from the other."""
        return False

    def stops_of(self, slot: int) -> Sequence[Stop]:
        return ()

    def unloaded(self, slots: Iterable[int]) -> str:
        """The input behind those ports that lacks its wire, though the scene computes a load that it could take."""
        return ""

    def unassigned(self, slots: Iterable[int], tick: float, *, peaks: bool) -> str:
        """Why one of those ports holds only a start value until then, if one does. `peaks` counts running maxima."""
        return ""

    def why_silent(self, name: str, source: str) -> str:
        """What keeps an event that the scene has from coming, or from coming whenever it should."""
        return ""

    def trips(self, name: EventName) -> Sequence[Trip | None]:
        """The ways by which it could come. None stands for one that is not understood."""
        return ()

    def flag_trips(self, slot: int, *, is_up: bool) -> Sequence[Trip | None]:
        """The same, for a change of a flag."""
        return ()

    def movers(self, name: EventName) -> list[int]:
        """For a zone's or a collision's event, the speed of each body that could raise it."""
        return []

    def uncounted(self, name: EventName, end: float) -> str:
        """Why an event that came should have come more often, or sooner."""
        return ""

    def untouched(self, name: EventName, end: float) -> str:
        """Why it shows nothing that a zone's or a collision's event had not come by that tick."""
        return ""

    def follows(self, name: str) -> str:
        """The event without which this one cannot come, if there is one."""
        return ""

    def is_polled(self, name: str, source: str) -> bool:
        """Whether it comes from a script that watches the scene, so that its cause is not known."""
        return False


def is_temperature(unit: str) -> bool:
    with suppress(UnitError):  # a measure that reads it says why
        return bool(unit) and has_levels(unit)
    return False

"""A separate program that steps with the run, over lines of text on its standard streams. See `docs/programs.md`."""

import math
import sys
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NoReturn

from luncosim_core.diagnostics import FaultError, InputError, error
from luncosim_core.text import printable
from luncosim_runtime.cosim.builds import edited_since_built
from luncosim_runtime.cosim.built_from import BUILD_FILES
from luncosim_runtime.cosim.child import BAD_EXIT, LostError, Process, Scratch
from luncosim_runtime.cosim.listing import Listing, listing_of
from luncosim_runtime.cosim.outside import FILE, digest_now
from luncosim_runtime.kinds.dead_values import UNEXERCISED
from luncosim_runtime.kinds.declared import check_units, valued_outputs
from luncosim_runtime.kinds.environment import ENVIRONMENT, check_environment, environment_of
from luncosim_runtime.kinds.kind import Definition, Host, Instance, Kind, Loader, Request, build_each, load_each
from luncosim_runtime.kinds.lockstep_lines import GREETING, NUMBER, OF_STEP, LineError, named, numbers_of
from luncosim_runtime.kinds.repeated import Repeated
from luncosim_runtime.kinds.stepped import names_of, parameters_of
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.modelica.program import Role
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import ProgramPrim
from luncosim_runtime.scene.program_forms import FILES, TIMEOUT

MAX_LINE_BYTES = 2**20
MAX_PORTS = 10_000
_SEED = "LUNCOSIM_SEED"
_UNLISTED = "program-files"
_CLOSING_S = 2.0
_EARLY = 10  # replies that are looked at for subnormal numbers
_SUBNORMALS = 3  # of one output, since a real value may pass through them as it rises from 0
_SHOWN = 200  # characters of a line that is refused
# A declaration's first word: its role, and how many numbers may follow its unit.
_DECLARATIONS: dict[str, tuple[Role, tuple[int, ...]]] = {
    "input": ("input", (0, 1)),
    "parameter": ("parameter", (1,)),
    "output": ("output", (0,)),
    "discrete": ("output", (0,)),
}

Declarations = tuple[tuple[str, Variable], ...]  # each with its first word
_Loaded = tuple[Declarations, Listing]


class _Connection:
    """One launch of the program."""

    def __init__(self, program: ProgramPrim, listing: Listing, seed: int = 0) -> None:
        self._listing = listing
        self._program, self._at = program, program.origin.locate()
        self._count = 0
        self._early: list[list[float]] = []
        self._is_sent_subnormal = False
        try:
            scratch = Scratch((program.file, *program.files), program.file.parent)
            (file := scratch.working / program.file.name).chmod(0o700)  # a record or an archive keeps no modes
            self._process = Process([str(file)], scratch, environment_of(program) | {_SEED: str(seed)})
        except OSError as problem:
            fix = "build it for this machine, or begin it with a #! line that names an installed program"
            message = printable(f"{program.file.name} cannot be started ({problem.strerror}); {fix}")
            raise FaultError("program-crash", program.path, message, self._at) from None

    def declarations(self) -> Declarations:
        deadline, when = time.monotonic() + self._program.timeout_s, "while declaring its ports"
        if (line := self._line(when)).split() != GREETING.split():
            self._refuse(line, f"its first line must be `{GREETING}`")
        found: dict[str, tuple[str, Variable]] = {}
        while (line := self._line(when)) != "ready":
            word, name, unit, *rest = words = [*line.split(), "", "", ""][: max(3, len(line.split()))]
            role, counts = _DECLARATIONS.get(word, ("local", ()))
            if not all(words) or len(rest) not in counts or not all(map(NUMBER.fullmatch, rest)):
                self._refuse(line, "declare `input NAME UNIT`, `output NAME UNIT` or `parameter NAME UNIT DEFAULT`")
            if not name.isidentifier() or name in found or not all(math.isfinite(float(it)) for it in rest):
                self._refuse(line, "give each port a name of its own, of letters, digits and _, and a finite default")
            if role == "input" and name in OF_STEP:
                self._refuse(line, f"each step has a `{name}` of its own, so give this input another name")
            if len(found) == MAX_PORTS or time.monotonic() > deadline:
                self._refuse(line, f"write `ready` within lunco:program:timeout, and after at most {MAX_PORTS:,} ports")
            found[name] = word, Variable(name, role, unit, float(rest[0]) if rest else None, self._at)
        self._check_libraries()
        return tuple(found.values())

    def exchange(
        self, word: str, names: Sequence[str], numbers: Sequence[float], wanted: Sequence[str], when: str
    ) -> list[float]:
        count, self._count = self._count, self._count + 1
        self._process.write(f"{' '.join((word, str(count), *named(names, numbers)))}\n".encode())
        words = (line := self._line(when)).split()
        try:
            if words[:2] != ["done", str(count)]:
                raise LineError
            outputs = numbers_of(words[2:], wanted)
        except LineError as problem:
            usual = f"answer `done {count}` and one `NAME=NUMBER` for each output, and print all else to standard error"
            self._refuse(line, str(problem) or usual)
        if count.bit_count() <= 1:  # ever more seldom, as it costs several steps
            self._check_libraries()
        if count < _EARLY:
            self._check_sizes(line, numbers, outputs)
        return outputs

    def finish(self) -> None:
        lost, lines = self.close(), self._process.unread.decode(errors="replace").splitlines()
        if how := next(filter(None, map(_giving_up, lines)), lost):
            what = f"{self._program.file.name} {how} after its last step{self._process.last_words()}"
            message = printable(f"{what}; mend what failed, and exit with 0 when its input ends")
            raise FaultError(BAD_EXIT, self._program.path, message, self._at)

    def close(self) -> LostError | None:
        return self._process.finish(min(self._program.timeout_s, _CLOSING_S))

    def _check_sizes(self, line: str, sent: Sequence[float], outputs: list[float]) -> None:
        """Stray bits read as a double are subnormal from the first. A value that decays was once larger."""
        self._early.append(outputs)
        self._is_sent_subnormal |= any(map(_is_subnormal, sent))
        for values in () if self._is_sent_subnormal else zip(*self._early, strict=True):
            if len(nonzero := list(filter(None, values))) >= _SUBNORMALS and all(map(_is_subnormal, nonzero)):
                cause = f"{nonzero[-1]:.3g} is what a wrong format or an unset variable gives"
                self._refuse(line, f"{cause}, so set each variable, read doubles with %lf, and print only doubles")

    def _check_libraries(self) -> None:
        if file := self._listing.mapped_by(self._process.pid):
            raise FaultError(_UNLISTED, self._program.path, self._listing.complaint("loads", file), self._at)

    def _line(self, when: str) -> str:
        program = self._program
        try:
            line = self._process.read(_end_of_line, program.timeout_s).decode(errors="replace").strip()
        except LostError as lost:
            raise self._process.fault(lost, program.file.name, when, program.path, self._at) from None
        if how := _giving_up(line):
            message = printable(f"{program.file.name} {how}; check its code and its inputs")
            raise FaultError("program-fault", program.path, message, self._at)
        return line

    def _refuse(self, line: str, fix: str) -> NoReturn:
        self._process.close()
        message = f"{self._program.file.name} wrote {line[:_SHOWN]!r}{self._process.last_words()}; {fix}"
        raise FaultError("program-protocol", self._program.path, printable(message), self._at)


def _giving_up(line: str) -> str:
    return f"gave up: {line.strip()[6:1000]}" if line.split()[:1] == ["fault"] else ""


def _is_subnormal(number: float) -> bool:
    return 0 < abs(number) < sys.float_info.min


def _end_of_line(received: bytes) -> int:
    if not (end := received.find(b"\n") + 1) and len(received) > MAX_LINE_BYTES:
        raise LostError(f"wrote a line of over {MAX_LINE_BYTES >> 20} MiB")
    return end


class _Lockstep:
    SAVED = None

    def __init__(self, instance: Instance[_Loaded], seed: int) -> None:
        self._program, (self._declared, self._listing) = instance.program, instance.definition.code
        self._seed = zlib.crc32(f"{seed} {instance.program.path}".encode())
        self._parameters: Mapping[str, float] = parameters_of(instance)
        self._inputs, self._outputs = (names_of(instance.definition, role) for role in ("input", "output"))
        self._of_step = *OF_STEP, *self._inputs
        self._connection: _Connection | None = None

    def start(self, inputs: Sequence[float]) -> Sequence[float]:
        """Other inputs take another launch, so that the program need not know how to begin again."""
        self.close()
        self._connection = connection = _Connection(self._program, self._listing, self._seed)
        if connection.declarations() != self._declared:
            message = f"{self._program.file.name} declared other ports than when it was loaded; always declare the same"
            raise FaultError("program-protocol", self._program.path, message, self._program.origin.locate())
        names, numbers = (*self._parameters, *self._inputs), (*self._parameters.values(), *inputs)
        return connection.exchange("start", names, numbers, self._outputs, "while starting")

    def step(self, time: float, dt: float, inputs: Sequence[float]) -> Sequence[float]:
        assert self._connection
        return self._connection.exchange("step", self._of_step, (time, dt, *inputs), self._outputs, "in a step")

    def has_drawn(self) -> bool:
        """Its draws cannot be seen, but it must name the variable that it takes its seed from."""
        return any(_SEED.encode() in it.read_bytes() for it in (self._program.file, *self._program.files))

    def finish(self) -> None:
        if self._connection:
            self._connection.finish()

    def close(self) -> None:
        if self._connection:
            self._connection.close()


def _define(request: Request, loader: Loader) -> Definition[_Loaded]:
    program = request.program
    listing = listing_of(program.file, program.files, (loader.assets.twin.root, *loader.assets.libraries))
    check_environment(request, loader, [program.file.read_bytes()])
    try:
        with closing(_Connection(program, listing)) as connection:
            for file in filter(listing.lacks, listing.named()):
                raise InputError(error(_UNLISTED, listing.complaint("names", file), program.origin.locate()))
            for name, file in (*listing.misnamed(), *listing.miscased()):
                raise InputError(error(_UNLISTED, listing.misdirection(name, file), program.origin.locate()))
            declared = connection.declarations()
    except FaultError as fault:
        raise InputError(error(fault.kind, fault.message, fault.at)) from None
    is_copy = loader.assets.base != Assets.base  # a record's or a worker's, whose times are not its own
    sources = listing.sources()
    if not is_copy and (source := listing.newer_source(sources)):
        fix = "build it again" + " from clean, as with `make -B`" * (source.name in BUILD_FILES)
        message = printable(f"{program.file.name} is older than {source.name}; {fix}")
        raise InputError(error("program-outdated", message, program.origin.locate()))
    if not is_copy and (source := edited_since_built(program.file, sources)):
        message = printable(f"{program.file.name} is the same as before {source.name} was edited; build it again")
        raise InputError(error("program-outdated", message, program.origin.locate()))
    check_units(request, (variable for _, variable in declared))
    outputs = {variable.name for _, variable in declared if variable.role == "output"}
    for port in (it for it in valued_outputs(request) if it.address.name in outputs):
        fix = "remove it, and declare a parameter for the program to start from"
        message = printable(f"{program.file.name} is never sent this value of its output {port.address.name}; {fix}")
        raise InputError(error("idle-input", message, port.origin.locate()))
    return Definition(
        program.file.name,
        {variable.name: variable for _, variable in declared},
        (program.file, *sources),
        (declared, listing),
        motions={variable.name: "stepwise" for word, variable in declared if word == "discrete"},
        searched=(program.file,),
    )


def _build(instance: Instance[_Loaded], host: Host) -> Repeated:
    host.outside(
        {(name := f"{FILE}{file}"): digest_now(name) or "" for file in instance.definition.code[1].named_outside()}
    )
    built = Repeated(_Lockstep(instance, host.world.seed), instance, host, sees_clock=True)
    built.try_other_values(lambda it: _Lockstep(it, host.world.seed), {})
    return built


LOCKSTEP = Kind(
    name="lockstep",
    chosen_by=("lunco:program:protocol", "lockstep"),
    shared=frozenset({TIMEOUT, FILES}),
    settings={ENVIRONMENT: "", UNEXERCISED: ""},
    needs_trust="is a separate program, which runs with your rights",
    load=load_each(_define),
    build=build_each(_build),
)

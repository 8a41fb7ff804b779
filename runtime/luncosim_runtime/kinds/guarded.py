"""Makes whatever another package's kind raises a refusal or a fault, at that package's own line."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from traceback import walk_tb
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import FaultError, InputError, Location, error
from luncosim_core.text import printable
from luncosim_runtime.cosim.child import BAD_EXIT
from luncosim_runtime.cosim.outside import FILE, PACKAGE, Witness
from luncosim_runtime.cosim.participant import Finishing, Participant
from luncosim_runtime.cosim.saving import CannotSaveError, Saved, save
from luncosim_runtime.cosim.strider import Striding
from luncosim_runtime.kinds.dead_values import UNEXERCISED
from luncosim_runtime.kinds.kind import Built, Definition, Host, Instance, Kind, Loader, Request
from luncosim_runtime.kinds.repeated import AddedStepped
from luncosim_runtime.kinds.stepped import Stepper
from luncosim_runtime.scene.mission import ProgramPrim

Result = TypeVar("Result")
_CODE = "kind"
_LONGEST = 2000  # characters of an exception's text


class Package(Struct, frozen=True):
    name: str
    modules: Collection[str]  # top-level
    file: str  # that defines the kind
    witness: Witness

    def call(self, path: str, when: str, work: Callable[..., Result], *arguments: object) -> Result:
        thread = self.witness.thread
        was_watched, thread.is_watched = thread.is_watched, True
        try:
            return work(*arguments)
        except (FaultError, InputError):
            raise
        except (Exception, SystemExit) as problem:
            at = Location(self.file, 1)
            for frame, line in walk_tb(problem.__traceback__):
                if frame.f_globals.get("__name__", "").partition(".")[0] in self.modules:
                    at = Location(frame.f_code.co_filename, line)
            what = f"{type(problem).__name__} {when}: {str(problem)[:_LONGEST]}"
            message = printable(f"the package {self.name} raised {what}; check the program's file, or mend the package")
            raise FaultError(_CODE, path, message, at) from None
        finally:
            thread.is_watched = was_watched

    def owns(self, module: str) -> bool:
        """Its own modules, and those that it has imported."""
        return (top := module.partition(".")[0]) in self.modules or PACKAGE + top in self.witness.seen

    def refusing(self, path: str, when: str, work: Callable[..., Result], *arguments: object) -> Result:
        try:
            return self.call(path, when, work, *arguments)
        except FaultError as fault:
            raise InputError(error(fault.kind, f"{fault.participant}: {fault.message}", fault.at)) from None


def guarded(kind: Kind, package: Package) -> Kind:
    settings = {**kind.settings, UNEXERCISED: ""}

    def load_all(requests: Sequence[Request], loader: Loader) -> Sequence[Definition[Any] | InputError]:
        assert kind.load
        found = list(kind.load(requests, loader))
        if len(found) != len(requests) or not all(isinstance(it, Definition | InputError) for it in found):
            raise TypeError("`load` must give a Definition or an InputError for each program")
        for file in (file for it in found if isinstance(it, Definition) for file in it.files):
            package.witness.seen.pop(f"{FILE}{file}", None)  # it counts only for the runs that list it
        pairs = zip(requests, found, strict=True)
        return [
            replace(it, reload=partial(reload, its, loader)) if isinstance(it, Definition) else it for its, it in pairs
        ]

    def reload(
        request: Request, loader: Loader, program: ProgramPrim, parameters: Mapping[str, float]
    ) -> Definition[Any] | InputError:
        values = {name: parameters.get(name, value) for name, value in request.values.items()}
        return load([replace(request, program=program, values=values)], replace(loader, report=lambda *_: None))[0]

    def build_other(own: Definition[Any], host: Host, other: Instance[Any]) -> Stepper | None:
        """None if it loads with other ports, as when a setting gives their unit."""
        assert own.reload
        found = own.reload(other.program, other.parameters)
        if isinstance(found, InputError) or _outline(found) != _outline(own):
            return None
        (built,) = kind.build([replace(other, definition=found)], host).participants.values()
        return built.stepper if isinstance(built, AddedStepped) else None

    def load(requests: Sequence[Request], loader: Loader) -> Sequence[Definition[Any] | InputError]:
        try:
            return package.refusing(_paths(requests), "while loading", load_all, requests, loader)
        except InputError as problem:  # one at a time, to tell which it was
            return [problem] if len(requests) == 1 else [load([it], loader)[0] for it in requests]

    def check(requests: Sequence[Request], loader: Loader) -> None:
        if kind.check:
            package.refusing(_paths(requests), "while checking", kind.check, requests, loader)

    def build_all(instances: Sequence[Instance[Any]], host: Host) -> Built:
        host.outside(package.witness.seen)
        built = kind.build(instances, host)
        for its in instances:
            if isinstance(it := built.participants.get(its.program.path), AddedStepped):
                it.try_other_values(partial(build_other, its.definition, host), kind.settings)
        parts = {name: _Guarded(it, name, package) for name, it in built.participants.items()}
        return replace(built, participants=parts)

    return replace(
        kind,
        settings=settings,
        load=load,
        check=check,
        build=lambda instances, host: package.refusing(_paths(instances), "while building", build_all, instances, host),
        ports=lambda mission: package.refusing(kind.name, "while listing ports", lambda: list(kind.ports(mission))),
    )


def _outline(definition: Definition[Any]) -> object:
    return definition.variables, definition.motions, definition.bounds


def _paths(programs: Sequence[Request | Instance[Any]]) -> str:
    return " or ".join(it.program.path for it in programs)


class _Guarded:
    def __init__(self, inner: Participant, path: str, package: Package) -> None:
        self.period = inner.period
        self.SAVED: Saved = None if inner.SAVED is None else ("_state",)
        self._inner, self._path, self._package = inner, path, package
        self._fault: FaultError | None = None
        self._rest: bytes | None = None
        self._is_closed = False
        if isinstance(inner, Striding):
            self.strider = inner.strider

    @property
    def _state(self) -> Participant:
        """It is saved alone first, since nothing tells whose an exception is once the whole run is being saved."""
        self._package.call(self._path, "while saving", self._try_saving)
        if self._rest is not None and self._unsaved() != self._rest:
            raise CannotSaveError(f"{self._path} has changed something that its `SAVED` leaves out")
        return self._inner

    def _unsaved(self) -> bytes:
        from luncosim_runtime.kinds.unsaved import digest_of_unsaved  # late, as most scenes have no added kind

        return digest_of_unsaved(self._inner, self._package.owns, self._path)

    def _try_saving(self) -> None:
        with suppress(CannotSaveError):
            save(self._inner)

    def initialise(self) -> None:
        self._fault = None
        try:
            self._package.call(self._path, "while starting", self._inner.initialise)
        except FaultError as fault:
            if fault.kind != _CODE:
                raise
            self._fault = fault  # inputs that have not settled may be to blame

    def start(self) -> None:
        if self._fault:
            raise self._fault
        self._package.call(self._path, "while starting", self._inner.start)
        self._rest = b""
        with suppress(CannotSaveError):  # a run is restored after its start, so the rest must stay as it is now
            self._rest = self._unsaved() if self.SAVED else None

    def step(self, tick: int) -> None:
        self._package.call(self._path, "in a step", self._inner.step, tick)

    def publish(self) -> None:
        self._package.call(self._path, "while its outputs were written", self._inner.publish)

    def finish(self) -> None:
        if isinstance(self._inner, Finishing):
            self._package.call(self._path, "after its last step", self._inner.finish)
        try:
            self._close()
        except FaultError as fault:
            raise FaultError(BAD_EXIT, self._path, fault.message, fault.at) from None

    def close(self) -> None:
        try:
            self._close()
        except FaultError as fault:  # the run has faulted or been given up, so no result depends on this
            logging.getLogger(__name__).warning("%s", fault)

    def _close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._package.call(self._path, "while closing", self._inner.close)

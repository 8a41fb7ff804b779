"""What classes and scripts share: the time limit, printing, faults at the program's own line, and saving."""

import builtins
import reprlib
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from threading import get_ident
from traceback import walk_tb
from typing import Any, TypeVar

from luncosim_core.diagnostics import FaultError, Location
from luncosim_core.text import printable
from luncosim_runtime.cosim.child import TIMED_OUT
from luncosim_runtime.python.code import Declared, Job
from luncosim_runtime.python.invalid import noticing_nan
from luncosim_runtime.python.modules import Modules, watches_nan
from luncosim_runtime.python.watchdog import TimedOut

Result = TypeVar("Result")
_LONGEST = 2000  # characters of a printed line, or of an exception's text
_MOST_LINES = 100  # printed in one call


class MistakeError(Exception):
    """In how a program uses its ports. The message follows the program's name."""

    def __init__(self, message: str, at: Location, variable: str = "") -> None:
        super().__init__(message)
        self.at, self.variable = at, variable


def as_doubles(values: Sequence[Any]) -> Sequence[float]:
    if isinstance(sum(values), complex):  # NumPy's would only lose their imaginary part
        raise TypeError
    return array("d", values)


def check_number(port: Declared, value: Any) -> None:
    try:
        as_doubles([value])
    except (TypeError, OverflowError):
        message = f"set {port.name} to {reprlib.repr(value)}; a port takes one real number"
        raise MistakeError(message, port.at, port.name) from None


class Runner(ABC):
    """One instance of a program. Whatever the program's code does wrong comes out as a FaultError."""

    def __init__(self, job: Job) -> None:
        self.job, self.timeout_s = job, job.timeout_s
        self.main = job.code.modules[0]
        self.name = self.main.file.rpartition("/")[2]
        self.call: list[int] | None = None
        self.printed: list[str] = []  # for its owner to take
        self.modules = Modules(job, self._print)
        self.subject: object = None  # the object whose attributes `parts` gives, if there is one
        self.step: Callable[..., Sequence[float]] = self._watched(self.advance)

    @abstractmethod
    def load(self) -> Sequence[Declared]: ...

    @abstractmethod
    def begin(self, inputs: Sequence[float]) -> Sequence[float]: ...

    @abstractmethod
    def advance(self, time: float, dt: float, inputs: Sequence[float]) -> Sequence[float]: ...

    @abstractmethod
    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its declared state, and whatever else it keeps outside its modules."""

    @abstractmethod
    def put(self, state: Mapping[str, Any]) -> None: ...

    def describe(self) -> Sequence[Declared]:
        return self.guarded(self.review, self.guarded(self.load))

    def review(self, ports: Sequence[Declared]) -> Sequence[Declared]:
        """What can be told only once it is loaded, and need not be told again for each start."""
        return ports

    def start(self, inputs: Sequence[float]) -> Sequence[float]:
        self.printed.clear()
        self.modules = Modules(self.job, self._print)
        self.guarded(self.load)
        return self.guarded(self._watched(self.begin), inputs)

    def guarded(self, work: Callable[..., Result], *arguments: object) -> Result:
        try:
            try:
                self.call = [get_ident()]
                return work(*arguments)
            finally:
                self.call = None
        except KeyboardInterrupt:
            raise
        except BaseException as problem:
            raise self.fault(problem) from None

    def hint(self, problem: BaseException) -> str:
        if isinstance(problem, FileNotFoundError):
            return "list each file that it reads in lunco:program:files, and name it from the program's folder"
        if isinstance(problem, ModuleNotFoundError):
            return "put that module beside the program, or install its package"
        return "check its code and its inputs"

    def fault(self, problem: BaseException) -> FaultError:
        if isinstance(problem, MistakeError):
            message = printable(f"{self.name} {problem}")
            return FaultError("python", self.job.path, message, problem.at, problem.variable)
        own = {module.file for module in self.job.code.modules}
        places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(problem.__traceback__)]
        if isinstance(problem, SyntaxError):
            places.append((problem.filename or "", problem.lineno or 1))
        file, line = next((it for it in reversed(places) if it[0] in own), (self.main.file, 1))
        kind, text = "python", str(problem).replace(self.modules.prefix, "")[:_LONGEST]
        text = text.replace(self.job.folder, "") if self.job.folder else text
        if isinstance(problem, TimedOut):
            kind = TIMED_OUT
            what = f"did not return within {self.timeout_s:g} s; raise lunco:program:timeout if it needs longer"
        elif isinstance(problem, SystemExit):
            what = f"called exit({text}); a program runs until the run ends"
        else:
            what = f"raised {': '.join(filter(None, (type(problem).__name__, text)))}; {self.hint(problem)}"
        return FaultError(kind, self.job.path, printable(f"{self.name} {what}"), Location(file, line or 1))

    def _watched(self, work: Callable[..., Sequence[float]]) -> Callable[..., Sequence[float]]:
        work = self._comparing(work) if watches_nan(self.job.code) else work
        fault = partial(MistakeError, "made a NaN in NumPy; keep the argument in range, or test with np.isnan")
        return noticing_nan(work, self.job.code.modules, fault) if self.job.seeds_numpy else work

    def _comparing(self, work: Callable[..., Sequence[float]]) -> Callable[..., Sequence[float]]:
        """The fault is raised afterwards, since the program could catch it."""

        def checked(*arguments: object) -> Sequence[float]:
            outputs = work(*arguments)
            if places := self.modules.comparisons.places:
                raise MistakeError("compared a NaN, which hides it; test that value with math.isnan", places[0])
            return outputs

        return checked

    def _print(self, *values: object, sep: str | None = " ", file: Any = None, **others: Any) -> None:
        if file is not None:
            builtins.print(*values, sep=sep, file=file, **others)
        elif len(self.printed) < _MOST_LINES:
            self.printed.append(printable((" " if sep is None else sep).join(map(str, values))[:_LONGEST]))
        elif len(self.printed) == _MOST_LINES:
            self.printed.append("(the rest of what this step printed is not shown)")

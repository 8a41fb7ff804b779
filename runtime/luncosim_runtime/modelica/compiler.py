"""From sources to compiled models: out of the cache, or through one compiling process."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import casadi as ca
import msgspec

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_core.folders import read_cache, write_cache
from luncosim_runtime.modelica.model import CompiledModel, ModelSource, relocate
from luncosim_runtime.modelica.program import Program
from luncosim_runtime.modelica.sources import MAX_COMPILE_BYTES, Bundle, Finder
from luncosim_runtime.modelica.translate.refusals import OR_OPENMODELICA
from luncosim_runtime.scene.recent import Recent

MAX_COMPILE_SECONDS = 300
CACHE = "modelica"
_KEPT = 32  # models that stay in memory
_MODELS = Recent[CompiledModel](_KEPT)

# A class, its modification, the texts of its bundle, and the text that each class is in.
Job = tuple[str, str, tuple[str, ...], tuple[tuple[str, int], ...]]
Outcome = Program | list[Diagnostic]


def compile_models(
    sources: Sequence[ModelSource], progress: Callable[[str], None] = lambda message: None, finder: Finder | None = None
) -> dict[ModelSource, CompiledModel | InputError]:
    """Compile each source, or say what is wrong with it. `progress` hears of each model that is not in the cache."""
    finder = finder or Finder()
    results: dict[ModelSource, CompiledModel | InputError] = {}
    bundles: dict[ModelSource, Bundle] = {}
    for source in dict.fromkeys(sources):
        try:
            bundles[source] = finder.bundle(source)
        except InputError as problem:
            results[source] = problem
    outcomes = {job: _cached(job) for job in map(_job, bundles.values())}
    misses = [job for job, outcome in outcomes.items() if outcome is None]
    while misses:
        for outcome in _compile(tuple(misses), progress):
            job = misses.pop(0)
            outcomes[job] = outcome
            if isinstance(outcome, Program):
                write_cache(CACHE, _key(job), msgspec.json.encode(outcome))
    for source, bundle in bundles.items():
        results[source] = _result(outcomes[_job(bundle)] or [], bundle)
    return {source: results[source] for source in sources}


def cache_key(bundle: Bundle) -> str:
    """The name of its entry among the CACHE kind."""
    return _key(_job(bundle))


def _job(bundle: Bundle) -> Job:
    return bundle.class_name, bundle.modification, bundle.texts, bundle.classes


def _result(outcome: Outcome, bundle: Bundle) -> CompiledModel | InputError:
    if isinstance(outcome, Program):
        # A model holds its program, so no other program can take that id.
        return _MODELS.get((id(outcome), bundle.paths), lambda: CompiledModel(outcome, bundle.paths))
    located = (error(item.code, item.message, relocate(item.location, bundle.paths)) for item in outcome)
    return InputError(*located, *bundle.unreadable)


@cache
def _translator_digest() -> bytes:
    """Changes with this package's code."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join([ca.__version__.encode(), *map(Path.read_bytes, files)])).digest()


@lru_cache(maxsize=_KEPT)
def _key(job: Job) -> str:
    return hashlib.sha256(_translator_digest() + msgspec.json.encode(job)).hexdigest()


def _cached(job: Job) -> Outcome | None:
    return _decoded(read_cache(CACHE, _key(job)) or b"")


@lru_cache(maxsize=_KEPT)
def _decoded(content: bytes) -> Program | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(content, type=Program)
    return None


def _compile(jobs: Sequence[Job], progress: Callable[[str], None]) -> Iterator[Outcome]:
    """The outcomes in order. If the process dies, they stop after an error for the model that it was on."""
    # -P keeps the current folder, which may be a Twin, off the import path.
    command = [sys.executable, "-P", "-m", "luncosim_runtime.modelica.translate"]
    environment = {name: value for name, value in os.environ.items() if name != "MODELICAPATH"}
    with TemporaryDirectory() as folder:
        request = Path(folder, "jobs.json")
        request.write_bytes(msgspec.json.encode(jobs))
        with subprocess.Popen(
            [*command, request],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        ) as process:
            assert process.stdout is not None
            try:
                for number, (class_name, *_) in enumerate(jobs, 1):
                    progress(f"compiling {class_name}" + f" ({number} of {len(jobs)})" * (len(jobs) > 1))
                    line = process.stdout.readline()
                    if not line.endswith(b"\n"):
                        message = (
                            f"the compiler crashed on {class_name}, or took over {MAX_COMPILE_SECONDS} s "
                            f"or {MAX_COMPILE_BYTES // 2**30} GiB "
                            f"(exit status {process.wait()}); simplify the model{OR_OPENMODELICA}"
                        )
                        yield [error("modelica-compiler", message, Location("0", 1))]
                        return
                    yield msgspec.json.decode(line, type=Outcome)
            finally:
                process.kill()

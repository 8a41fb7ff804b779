"""From sources to compiled models: out of the cache, or through one compiling process."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_runtime.modelica.caching import Kept, keep, key_of, recall
from luncosim_runtime.modelica.model import CompiledModel, ModelSource, relocate
from luncosim_runtime.modelica.program import Program
from luncosim_runtime.modelica.sources import MAX_COMPILE_BYTES, Finder, Reading, stored_name
from luncosim_runtime.modelica.translate.refusals import OR_OPENMODELICA
from luncosim_runtime.scene.recent import Recent

MAX_COMPILE_SECONDS = 300
_PRODUCT = "program"
_KEPT = 32  # models that stay in memory
_MODELS = Recent[CompiledModel](_KEPT)

Job = tuple[ModelSource, Mapping[Path, str]]  # with the texts of its own files


class Outcome(Struct, frozen=True):
    result: Program | list[Diagnostic]
    others: tuple[bytes, ...] = ()  # the paths of the files after the first, as they are numbered, and then of the data
    reading: Reading | None = None


def compile_models(
    sources: Sequence[ModelSource], progress: Callable[[str], None] = lambda message: None, finder: Finder | None = None
) -> dict[ModelSource, CompiledModel | InputError]:
    """Compile each source, or say what is wrong with it. `progress` hears of each model that is not in the cache."""
    finder = finder or Finder()
    results: dict[ModelSource, CompiledModel | InputError] = {}
    misses: dict[ModelSource, list[ModelSource]] = {}
    for source in dict.fromkeys(sources):
        try:
            if kept := cached(source, finder):
                paths = [*kept.search.paths, *kept.search.data_paths]
                results[source] = _model(_decoded(kept.content), source, paths, finder)
            else:  # generated texts that are alike are compiled once
                is_nameless = source.text is not None and source.class_name
                misses.setdefault(replace(source, file=Path()) if is_nameless else source, []).append(source)
        except InputError as problem:
            results[source] = problem
    waiting = list(misses.values())
    while waiting:
        for outcome in _compile([(first, finder.own(first)) for first, *_ in waiting], progress):
            alike, result = waiting.pop(0), outcome.result
            if outcome.reading:
                keep(key_of(_PRODUCT, alike[0], finder.own(alike[0])), outcome.reading, msgspec.json.encode(result))
            for source in alike:
                paths = [source.file, *(Path(os.fsdecode(it)) for it in outcome.others)]
                if isinstance(result, Program):
                    results[source] = _model(result, source, paths, finder)
                else:
                    results[source] = InputError(
                        *(error(i.code, i.message, relocate(i.location, paths)) for i in result)
                    )
    return {source: results[source] for source in sources}


def cached(source: ModelSource, finder: Finder) -> Kept | None:
    return next(recall(_PRODUCT, source, finder), None)


def _model(program: Program, source: ModelSource, paths: Sequence[Path], finder: Finder) -> CompiledModel:
    if source.modification:  # it was worked out from the model as it is written, so that model's files count too
        paths = [*paths, *finder.unmodified.get(replace(source, modification=""), ())]
    else:
        finder.unmodified[source] = paths
    # A model holds its program, so no other program can take that id.
    return _MODELS.get((id(program), *paths), lambda: CompiledModel(program, paths))


@lru_cache(maxsize=_KEPT)
def _decoded(content: bytes) -> Program:
    return msgspec.json.decode(content, type=Program)


def _compile(jobs: Sequence[Job], progress: Callable[[str], None]) -> Iterator[Outcome]:
    """The outcomes in order. If the process dies, they stop after an error for the model that it was on."""
    # -P keeps the current folder, which may be a Twin, off the import path.
    command = [sys.executable, "-P", "-m", "luncosim_runtime.modelica.translate"]
    environment = {name: value for name, value in os.environ.items() if name != "MODELICAPATH"}
    with TemporaryDirectory() as folder:
        request = Path(folder, "jobs")
        request.write_bytes(pickle.dumps(jobs))
        with subprocess.Popen(
            [*command, request],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | {"OPENBLAS_NUM_THREADS": "1"},  # its idle threads would spin as it starts
        ) as process:
            assert process.stdout is not None
            try:
                for number, (source, _) in enumerate(jobs, 1):
                    class_name = source.class_name or stored_name(source.file)
                    progress(f"compiling {class_name}" + f" ({number} of {len(jobs)})" * (len(jobs) > 1))
                    line = process.stdout.readline()
                    if not line.endswith(b"\n"):
                        message = (
                            f"the compiler crashed on {class_name}, or took over {MAX_COMPILE_SECONDS} s "
                            f"or {MAX_COMPILE_BYTES // 2**30} GiB "
                            f"(exit status {process.wait()}); simplify the model{OR_OPENMODELICA}"
                        )
                        yield Outcome([error("modelica-compiler", message, Location("0", 1))])
                        return
                    yield msgspec.json.decode(line, type=Outcome)
            finally:
                process.kill()

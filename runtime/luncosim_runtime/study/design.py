"""Which runs a study has, and what each is given."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import cast

from msgspec.structs import replace

from luncosim_core.case_runs import FINER
from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, warning
from luncosim_core.launch import WireFault
from luncosim_core.studies import Trial, exactly
from luncosim_runtime.study.draws import Grid, Normal, Uniform, bits, magnitude, share_of, shuffled, tidy
from luncosim_runtime.study.studyfile import (
    ATTRIBUTE,
    MAX_RUNS,
    VARIANT,
    Fault,
    Input,
    RunChanges,
    StudyFile,
    ThresholdSearch,
    WorstRequest,
)

Inputs = dict[str, float | str]
# An attribute, the text that the study sets it to, and the study's variant choices -> its parts.
VectorReader = Callable[[str, str, tuple[tuple[str, str], ...]], list[float]]
_DEFAULT_RUNS = 100
_DEVIATIONS = 3


class Design:
    """The counted runs come first, then a number for the finer repeat of each, then the search's."""

    def __init__(self, file: StudyFile, until: float, read_vector: VectorReader, start: float = 0.0) -> None:
        self.file = file
        self._read_vector = cache(read_vector)
        self._variants = {changes.name: changes for changes in file.variants}
        self._shared = [*file.vary, *_fault_inputs(file.shared, start, until)]
        self._own = {changes.name: list(_fault_inputs(changes, start, until)) for changes in file.variants}
        chooser = [Input(VARIANT, Grid(tuple(self._variants)), file.case.at)] if file.variants else []
        self.inputs = [*chooser, *self._shared, *(it for own in self._own.values() for it in own)]
        self._points = {name: _points([*self._shared, *own]) for name, own in (self._own or {"": []}).items()}
        self.points = sum(self._points.values())
        self.diagnostics: list[Diagnostic] = []
        self.runs = self._count_runs()
        if file.worst:
            _check_worst(file.worst, self.inputs)
        self.is_sample = self.runs > self.points or self._draws()
        self.timing_runs = min(file.timing, self.runs)
        if file.search:
            _check_search(file.search, file.shared, start, until)
        self.numbered = 2 * self.runs  # the runs that their numbers alone decide

    def trial(self, number: int) -> Trial:
        if number > self.runs:
            return replace(self.trial(number - self.runs), number=number, refinement=FINER)
        chosen = self.point(number)
        inputs: Inputs = {VARIANT: chosen[VARIANT]} if VARIANT in chosen else {}
        for it in self._inputs_of(str(chosen.get(VARIANT, ""))):
            inputs[it.name] = chosen[it.name] if it.name in chosen else it.draw.quantile(self._share(it.name, number))
        return self._built(number, bits(self.file.seed, number) >> 33 if self.is_sample else self.file.seed, inputs)

    def point(self, number: int) -> Inputs:
        """A run's variant and grid values. Each round visits every point, so a study cut short is still balanced."""
        variant, within = self._locate((number - 1) % self.points)
        chosen: Inputs = {}
        for it in reversed(self._inputs_of(variant)):
            if isinstance(it.draw, Grid):
                within, step = divmod(within, len(it.draw.values))
                chosen[it.name] = it.draw.values[step]
        return ({VARIANT: variant} if variant else {}) | dict(reversed(chosen.items()))

    def probe(self, number: int, inputs: Mapping[str, float | str]) -> Trial:
        """A run of a search or a fit. The scene keeps its other values, and a fault has its middle ones."""
        middles: Inputs = {it.name: it.draw.quantile(0.5) for it in self._shared[len(self.file.vary) :]}
        return replace(self._built(number, self.file.seed, {**middles, **inputs}), is_sampled=bool(self.file.fit))

    def paired(self, number: int, run: int, name: str, value: float | str) -> Trial:
        """That run, with one input changed."""
        trial = self.trial(run)
        return self._built(number, trial.seed, {**trial.inputs, name: value})

    def placed(self, shares: Sequence[float]) -> Inputs:
        """Each input at a share of its range. Another variant's own inputs are left out."""
        found = {it.name: _at_share(self._searched(it), share) for it, share in zip(self.inputs, shares, strict=True)}
        kept = {VARIANT, *(it.name for it in self._inputs_of(str(found.get(VARIANT, ""))))}
        return {name: value for name, value in found.items() if name in kept}

    def ranges(self) -> dict[str, tuple[float, float]]:
        ends = {it.name: (_at_share(self._searched(it), 0), _at_share(self._searched(it), 1)) for it in self.inputs}
        return {name: (low, float(high)) for name, (low, high) in ends.items() if not isinstance(low, str)}

    def shared_run(self) -> Trial:
        """With only what every run is given, and no fault."""
        return replace(self._built(0, self.file.seed, {}), faults=[])

    def shapes(self) -> Iterator[Inputs]:
        """Each combination of the inputs that are not numbers. Those may bring in other files and models."""
        for variant in self._points:
            grids = {it.name: it.draw for it in self._inputs_of(variant) if isinstance(it.draw, Grid)}
            choices = {name: grid.values for name, grid in grids.items() if grid.is_choice}
            for combination in product(*choices.values()):
                shape: Inputs = {VARIANT: variant} if variant else {}
                yield shape | dict(zip(choices, cast(tuple[str, ...], combination), strict=True))

    def example(self, shape: Inputs, share: float) -> Trial:
        numbers: Inputs = {it.name: it.draw.quantile(share) for it in self._inputs_of(str(shape.get(VARIANT, "")))}
        return self._built(0, self.file.seed, numbers | shape)

    def _searched(self, varied: Input) -> Uniform | Grid:
        """A normal's range ends at the `min` and `max` that the file gives, or else at three deviations."""
        if not isinstance(draw := varied.draw, Normal):
            return draw
        of_faults = (it.draw for fault in self.file.faults for it in fault.drawn.values() if it.name == varied.name)
        written = cast(Normal, next(of_faults, draw))  # before it was truncated to the run
        middle, reach = min(max(draw.mean, draw.low), draw.high), _DEVIATIONS * draw.deviation
        low, high = (
            bound if math.isfinite(bound) else tidy(middle + math.copysign(reach, bound), reach / 1e9)
            for bound in (written.low, written.high)
        )
        return Uniform(max(draw.low, low), min(draw.high, high))

    def _draws(self) -> bool:
        return not all(isinstance(it.draw, Grid) for it in self.inputs)

    def _count_runs(self) -> int:
        node, points, is_search = self.file.runs, self.points, self.file.worst or self.file.fit
        asked = node.whole(1, MAX_RUNS) if node else _DEFAULT_RUNS if self._draws() and not is_search else points
        runs = -(-asked // points) * points
        if runs > MAX_RUNS:
            message = f"the study has more than {MAX_RUNS} runs; use fewer runs or coarser grids"
            raise InputError(error("bad-study", message, (node or self.file.case).at))
        if node and runs != asked:
            message = f"{asked} runs do not divide among {points} combinations, so there are {runs}; write that"
            self.diagnostics.append(warning("uneven-runs", message, node.at))
        return runs

    def _inputs_of(self, variant: str) -> list[Input]:
        return [*self._shared, *self._own.get(variant, ())]

    def _locate(self, point: int) -> tuple[str, int]:
        for variant, count in self._points.items():
            if point < count:
                return variant, point
            point -= count
        raise IndexError(point)

    def _share(self, name: str, number: int) -> float:
        share = share_of(self.file.seed, name, number)
        if not self.file.is_latin:
            return share
        (turn, point), strata = divmod(number - 1, self.points), self.runs // self.points
        return (shuffled(turn, strata, self.file.seed, name, point) + share) / strata

    def _built(self, number: int, seed: int, inputs: Inputs) -> Trial:
        layers = [self.file.shared, *([self._variants[str(inputs[VARIANT])]] if VARIANT in inputs else [])]
        faults = [fault for changes in layers for fault in changes.faults]
        of_faults = {name for fault in faults for name in fault.fields}
        settings = {name: node.setting() for changes in layers for name, node in changes.settings.items()}
        for name in (it for it in inputs if it != VARIANT and it not in of_faults):
            unit = self.file.units.get(name)
            settings[name] = exactly(inputs[name]) + (f" [{unit}]" if unit else "")
        matches = {name: ATTRIBUTE.fullmatch(name) for name in settings}
        variants = {name: settings[name] for name, match in matches.items() if not match}
        values = {name: settings[name] for name, match in matches.items() if match and match[2] is None}
        vectors: dict[str, list[str]] = {}
        for name, match in matches.items():
            if match and match[2] is not None:
                target, index = match[1], int(match[2])
                if target not in vectors:
                    parts = self._read_vector(target, values.get(target, ""), tuple(variants.items()))
                    vectors[target] = list(map(exactly, parts))
                if index >= (count := len(vectors[target])):
                    message = f"it has {count} parts; count them from 0 to {count - 1}"
                    raise InputError(error("bad-option", message, Location(f"--set {target}")))
                vectors[target][index] = settings[name]
        values |= {target: f"[{', '.join(parts)}]" for target, parts in vectors.items()}
        return Trial(number, seed, values, variants, [_filled(fault, inputs) for fault in faults], inputs=inputs)


def _check_search(search: ThresholdSearch, shared: RunChanges, start: float, until: float) -> None:
    name, (low, high) = search.vary.text(), search.between
    fields = {name: key for fault in shared.faults for name, key in fault.fields.items()}
    if name not in fields and not ATTRIBUTE.fullmatch(name):
        hint = advice(name, fields, "write /Prim.attribute")
        raise search.vary.problem(f"{name} is not a number to search over; {hint}", "bad-study")
    if (low < 0 and fields.get(name) in ("at", "lasts")) or (high >= until and fields.get(name) == "at"):
        raise search.vary.problem(f"the case lasts from 0 to {until:g} s; search within that", "bad-fault")
    if any(fault.fields.get(name) == "at" and not fault.fixed.on and low < start for fault in shared.faults):
        raise search.vary.problem(f"the runs start at {start:g} s; search from there on", "too-late")


def _check_worst(worst: WorstRequest, inputs: Sequence[Input]) -> None:
    if not inputs:
        raise InputError(error("bad-study", "worst searches the study's inputs, and it has none; add vary", worst.at))
    if worst.runs < (least := 4 * len(inputs) + 6):
        message = f"{worst.runs} runs are too few to search {len(inputs)} inputs; give worst at least {least} `runs`"
        raise InputError(error("bad-study", message, worst.at))


def _at_share(draw: Uniform | Grid, share: float) -> float | str:
    if isinstance(draw, Grid):
        values = draw.values if draw.is_choice else sorted(draw.values, key=magnitude)
        return values[min(int(share * len(values)), len(values) - 1)]
    if isinstance(value := draw.quantile(share), str) or share in (0, 1):
        return value
    return min(max(tidy(value, (draw.high - draw.low) / 1e4), draw.low), draw.high)


def _points(inputs: list[Input]) -> int:
    return math.prod(len(it.draw.values) for it in inputs if isinstance(it.draw, Grid))


def _filled(fault: Fault, inputs: Mapping[str, float | str]) -> WireFault:
    given = {key: inputs[name] for name, key in fault.fields.items() if name in inputs}
    return replace(fault.fixed, **given)


def _fault_inputs(changes: RunChanges, start: float, until: float) -> Iterator[Input]:
    """A fault that came after the end would let a run pass for having survived it. So would one too early."""
    for fault in changes.faults:
        first = 0.0 if fault.fixed.on else start
        is_late, is_early = fault.fixed.at >= until, fault.fixed.at < first
        for key, it in fault.drawn.items():
            draw = it.draw
            if isinstance(draw, Normal) and key != "value":
                low, high = (first, until) if key == "at" else (0.0, math.inf)
                draw = replace(draw, low=max(draw.low, low), high=min(draw.high, high))
            if key == "at":
                is_early = bool(first) and (draw.mean if isinstance(draw, Normal) else _least(draw)) < first
                is_late = max(draw.mean, draw.low) >= until if isinstance(draw, Normal) else _can_reach(draw, until)
            yield replace(it, draw=draw)
        if is_late:
            message = f"the case ends at {until:g} s, so this fault could come too late to act; make it earlier"
            raise InputError(error("bad-fault", message, fault.at))
        if is_early:
            message = f"the runs start at {start:g} s, and this fault could come before that; give it a later `at`"
            raise InputError(error("too-late", message, fault.at))


def _least(draw: Grid | Uniform) -> float:
    return min(map(float, draw.values)) if isinstance(draw, Grid) else draw.low


def _can_reach(draw: Grid | Uniform, until: float) -> bool:
    if isinstance(draw, Grid):
        return max(map(float, draw.values)) >= until
    return draw.high > until or draw.low >= until

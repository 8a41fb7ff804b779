"""Could a script's PASS have been a FAIL? Replays the script with its readings distorted, and its events too."""

import math
from collections.abc import Callable
from functools import partial
from itertools import chain, islice, product

from luncosim_core.diagnostics import Location, place
from luncosim_runtime.policy.idle_checks import GIVEN, checks_of_given, remarks
from luncosim_runtime.policy.moments import noted_moments, reads_clock
from luncosim_runtime.policy.overwrites import stored_for_verdict
from luncosim_runtime.policy.replay import Distortion, Replay, Replayed
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.transcript import CallAnswers, Key, Transcript, floats_of
from luncosim_runtime.rhai import Value
from luncosim_runtime.rhai.uses import COMPARED, DROPPED, KEPT
from luncosim_runtime.run.first_values import first_only, reversed_spans, unnoted, untimed
from luncosim_runtime.run.last_readings import forgotten, kindest
from luncosim_runtime.run.polls import EXTREMES, hidden_peaks, with_values
from luncosim_runtime.run.possible_events import silent_events
from luncosim_runtime.run.script_distortions import MISSING, Distortions
from luncosim_runtime.run.script_readings import SceneReadings
from luncosim_runtime.run.setup import Setup

_MOST_TICKS = 1_000_000  # of all the replays of one script
_TRIED = "even with its readings and events distorted"


class _OutOfTicksError(Exception):
    pass


def tried(setup: Setup, script: PolicyScript, channel: str) -> str:
    """Why its PASS shows nothing. One that cannot be tried is not taken on trust."""
    untried = f"the PASS of {script.path} could not be tried on other readings, since"
    shorter = "give the verdict sooner, read less often, or measure it in a case file"
    if script.generation:
        return f"{untried} its text changed during the run; verify it as it is saved"
    if not (script.transcript and script.transcript.is_whole):
        return f"{untried} it read more than a replay can keep; {shorter}"
    try:
        trials = _Trials(setup, script, script.transcript, channel)
        if not trials.true.passes:
            fix = "move the checks to a script that only reads, or measure it in a case file"
            return f"{untried} it does not repeat that without the scene; {fix}"
        missed = trials.missed_impact() or trials.missed_extreme() or trials.last_only()
        return missed or trials.reversed_span() or trials.wrong_port() or trials.foregone() or trials.first_values()
    except _OutOfTicksError:
        return f"{untried} its replays are too long; {shorter}"


class _Trials:
    def __init__(self, setup: Setup, script: PolicyScript, transcript: Transcript, channel: str) -> None:
        self._setup, self._script, self._transcript, self._channel = setup, script, transcript, channel
        self._parsed = setup.assembly.scripts.parsed[script.program]
        self._readings, self._distortions = (
            SceneReadings(setup, script, transcript),
            Distortions(setup, script, transcript, channel),
        )
        self._ticks_left = _MOST_TICKS
        self.true = self._run(Distortion())
        self._keys = [key for key, uses in self.true.read.items() if uses != {DROPPED}]

    def _run(self, distortion: Distortion, *, to_end: bool = False) -> Replayed:
        if self._ticks_left < 0:
            raise _OutOfTicksError
        outcome = Replay(self._script, self._transcript, self._channel, distortion).run(to_end=to_end)
        self._ticks_left -= outcome.ticks
        return outcome

    def missed_impact(self) -> str:
        """Shows it the speed before each impact, and the load in it, where it read what the impact had left."""
        every = ((key, at, self._readings.at_impacts(key, it)) for (key, at), it in self._transcript.tracks.items())
        hidden = {(key, at): found for key, at, found in every if found}
        for key in dict.fromkeys(key for key, _ in hidden):
            places = {at: found for (own, at), found in hidden.items() if own == key}
            if not self._run(Distortion({key: partial(with_values, places)})).passes:
                at, found = next(iter(places.items()))
                name, worst = self._readings.name(key), max(math.hypot(*floats_of(it)) for it in found.values())
                what = f"{place(at)} reads {name} after an impact, whose {worst:.4g} would not have passed"
                return f"{what}; keep a value from before it, measure it in a case file, or wait if rest is meant"
        return ""

    def missed_extreme(self) -> str:
        """Shows it, at each sample, the extreme that the reading had until the next."""
        for ((key, at), track), side in product(self._transcript.tracks.items(), (max, min)):
            peaks = hidden_peaks(track, side, self._script.tree) or self._between_ticks(key, track, side)
            if not (peaks := peaks or self._never_renewed(key, track, side)):
                continue
            outcome = self._run(Distortion({key: partial(with_values, {at: peaks})}))
            if "FAIL" in outcome.said:
                worst = side(it for each in peaks.values() for it in floats_of(each))
                reached = f"reached {worst:.6g}" if type(track.answers[0][0]) is float else "went further"
                what = f"{place(at)} samples {self._readings.name(key)}, which {reached} outside its samples"
                return f"{what}, and that would have failed; read it on every tick, or measure it in a case file"
        return ""

    def last_only(self) -> str:
        clock = self._script.world.clock
        for name, calls in stored_for_verdict(self._parsed).items():
            for key, at, tick, value in forgotten(self._transcript, calls, self.true.spoke, self._run):
                what = f"{place(at)} read {self._readings.name(key)} as {value:.6g} at {clock.time_of(tick):.6g} s"
                fix = "keep the worst, or if one moment is meant, read it in the check"
                return f"{what}, which would have failed, but {name} holds only the last reading; {fix}"
        ceilings = {it.location for each in self._parsed for it in each.calls if it.name == "t_max"}
        calls = frozenset[Location]().union(*stored_for_verdict(self._parsed).values())
        for key, at, tick, value in kindest(self._transcript, calls, ceilings, self.true, self._run):
            what = f"{place(at)} read {self._readings.name(key)} as {value:.6g} at {clock.time_of(tick):.6g} s"
            fix = "keep the worst; to show that a level is reached, start outside it and compare in t_true"
            return f"{what}, which would have failed, but only the best reading counts; {fix}"
        return ""

    def reversed_span(self) -> str:
        for name, span in reversed_spans(
            noted_moments(self._parsed), self.true, self._script.world.clock.tick_s, self._run
        ):
            what = f"{name} in {self._script.path} came to {span:.6g}, and a negative time meets any deadline"
            return f"{what}; swap the two moments, or if either order is sound, give it a floor too"
        return ""

    def first_values(self) -> str:
        moments, true = noted_moments(self._parsed), self.true
        for name in unnoted(moments, true, self._script.world.clock.tick_s, self._run):
            what = f"this.{name} was still its first {true.began[name]:g} at the PASS, which took that for a time"
            fix = "make what it waits for happen before the verdict"
            return f"{what}, since {place(moments[name].at)} never noted one; {fix}"
        listens = "on_event" in self._script.hooks or self._script.tree
        absent = self._distortions.absent(true.spoke) if listens and reads_clock(self._parsed) else ()
        for name, at in untimed(absent, true, self._script.world.clock.tick_s, self._run):
            what = f"the check at {place(at)} is of the time of {name}, which had not come by the PASS"
            return f"{what}; make it happen before the verdict"
        stored = stored_for_verdict(self._parsed)
        for key, at in first_only(self._transcript, stored, true, self._distortions.ends, self._run):
            what = f"{place(at)} keeps sampling {self._readings.name(key)}, but only the first sample can fail a check"
            return f"{what}; judge the worst, or if the start is meant, keep that by itself"
        return ""

    def wrong_port(self) -> str:
        for key in self._keys:
            for value, why in self._readings.stand_ins(key):
                if "FAIL" in self._run(Distortion({key: partial(_instead, value)})).said:
                    return why
        return ""

    def _never_renewed(self, key: Key, track: CallAnswers, side: Callable[..., float]) -> dict[int, Value]:
        """The extreme that came after the only reading, where the script keeps the extreme of that."""
        is_only = track.ticks == [0] and sum(own == key for own, _ in self._transcript.tracks) == 1
        if not (is_only and track.gaps and track.uses & EXTREMES and type(track.answers[0][0]) is float):
            return {}
        return {0: (track.gaps[0].high if side is max else track.gaps[0].low)[0]}

    def _between_ticks(self, key: Key, track: CallAnswers, side: Callable[..., float]) -> dict[int, Value]:
        """A port's extreme, if it came before the PASS, between two ticks in which the script read it."""
        slot, grounds = self._readings.slot(key), self._script.world.conduct.grounds
        peaks = self._setup.facts.observed.extremes.peaks
        if slot is None or not grounds or not (peak := peaks.get((slot, int(side(1, -1))))):
            return {}
        value, tick = peak[0], math.ceil(peak[1])
        is_watched = {tick - 1, tick} <= {*track.ticks} and tick <= grounds.speakers[self._script.path, self._channel]
        return {tick: value} if is_watched else {}

    def foregone(self) -> str:
        true = self.true
        idle = dict.fromkeys(it for it in true.values if it not in remarks(self._parsed))
        unreached: dict[Location, Key] = {}
        can_fail, moved, withheld = False, set[Location](), set[Location]()
        known, raising, later = set(true.read), set[Key](), list[Distortion]()
        for distortion in chain(self._distortions.of(self._keys), later):
            if can_fail and not idle:
                return ""
            outcome = self._run(distortion, to_end=not can_fail)
            fresh = (it for it, uses in outcome.read.items() if it not in known and uses != {DROPPED})
            for new in [it for it in fresh if it[0] not in MISSING]:  # read only when something else is amiss
                known.add(new)
                later += (distortion | it for it in self._distortions.ends(new))
            names = {key[0] for key in distortion.readings}
            is_structure, is_given = not names.isdisjoint(MISSING), not names.isdisjoint(GIVEN)
            if outcome.is_broken and len(distortion.readings) == 1 and not is_structure:
                later += (it for key in distortion.readings.keys() - raising for it in self._distortions.milder(key))
                raising.update(distortion.readings)
            can_fail |= "FAIL" in outcome.said or not (outcome.passes or is_structure)
            for at in list(idle):
                is_test = true.values[at] == {True}
                if is_given and is_test and at not in checks_of_given(self._parsed):
                    continue  # another limit can fail any check
                has_moved = bool(outcome.values.get(at, set()) - true.values[at])
                if has_moved and (key := self._only_then(at, distortion, outcome)):
                    unreached.setdefault(at, key)
                    continue
                moved.update([at] if has_moved else ())
                is_unmade = at not in outcome.values and not (is_structure or outcome.is_broken)
                withheld.update([at] if is_unmade else ())
                has_failed = at in outcome.failed and (has_moved or not is_given)
                is_forestalled = is_unmade and is_test and "FAIL" in outcome.said  # perhaps by what it would have found
                # A time to land cannot be too long if the landing is withheld, but then there is no PASS.
                if has_failed or is_forestalled or at in moved & withheld:
                    del idle[at]
        if idle:
            at = next(iter(idle))
            return self._why_unreached(at, unreached[at]) if at in unreached else self._why_idle(at, at in moved)
        what = f"{self._script.path} could not have failed: it says PASS {_TRIED}"
        return "" if can_fail else f"{what}; {self._hint() or 'check a reading, and report the result'}"

    def _why_unreached(self, at: Location, key: Key) -> str:
        what = f"the check at {place(at)} is of {self._readings.name(key)}"
        if key in self.true.read:
            fix = "look for an || whose other side held, or a condition that never did"
            return f"{what}, but in this run it holds whatever that reads; {fix}"
        fix = "make what it waits for happen in the case, or check that it did"
        return f"{what}, but no reading of that reached it; {fix}"

    def _why_idle(self, at: Location, has_moved: bool) -> str:
        how = "it holds" if has_moved else f"its value stays {str(min(self.true.values[at], key=str)).lower():.40}"
        what = f"the check at {place(at)} could not have failed: {how} {_TRIED}"
        return f"{what}; {self._hint() or 'give it a value that follows the scene'}"

    def _hint(self) -> str:
        limits = filter(None, map(self._readings.limit_in_words, self._keys))
        return next(silent_events(self._setup, self._parsed), "") or ", and ".join(islice(limits, 2))

    def _only_then(self, at: Location, situation: Distortion, outcome: Replayed) -> Key | None:
        """A sample that the check rests on in that situation, and that had no way to it in the run."""
        is_quantity = float in map(type, self.true.values[at])
        for key, uses in outcome.read.items():
            is_sample = not uses.isdisjoint({KEPT, *EXTREMES}) and (is_quantity or COMPARED not in uses)
            if not is_sample or key[0] in (*MISSING, *GIVEN):
                continue
            is_alone = situation.readings.keys() == {key} and not situation.events
            if not is_alone and self._follows(at, situation, key) and not self._follows(at, Distortion(), key):
                return key
        return None

    def _follows(self, at: Location, situation: Distortion, key: Key) -> bool:
        outcomes = (self._run(situation | it) for it in self._distortions.ends(key))
        return len({frozenset(it.values[at]) for it in outcomes if at in it.values}) > 1


def _instead(value: float, *_: object) -> Value:
    return value

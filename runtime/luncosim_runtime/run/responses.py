"""What the models' answers to small changes say of a result on which a plain and a finer run may well agree."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.clock import SHARP
from luncosim_runtime.modelica.ramps import LEAD_IN
from luncosim_runtime.modelica.response import Response
from luncosim_runtime.physics.blocked_rays import joined_to
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight.influence import downstream
from luncosim_runtime.run.port_graph import PortGraph
from luncosim_runtime.scene.mechanics import Body, Joint

_SLOW = 0.01  # a rate, per period, that the steps ought to follow with ease
_MOST_DRAG = 0.5  # the share of such a change by which the wires' delays may hold a loop back
_RIPPLE = 0.1  # of a value: so small a swing meets a model as if it were linear
_ASKEW = np.exp(0.25j * np.pi)  # a change that both grows and swings meets no pole of a plain model
_FAST = 2.0  # radians in a tick: a spring so fast may keep time with what turns in every tick
_TOGETHER = "one model or network would solve them together"


class Responses:
    """Those of the models behind some ports."""

    def __init__(self, graph: PortGraph, responses: Mapping[str, Response], slots: Iterable[int]) -> None:
        self._graph, self._tick_s = graph, graph.assembly.mission.tick_s
        producer, self._slots = graph.assembly.flow.producer, set(graph.behind(slots, self._inputs))
        paths = {producer[slot].path for slot in self._slots if slot in producer}
        self._models = {path: responses[path] for path in sorted(paths) if path in responses}

    def _inputs(self, output: int) -> Iterable[int]:
        stepper = self._graph.assembly.flow.producer.get(output)
        return stepper.inputs if stepper else ()

    def balanced(self, end: float) -> Iterator[str]:
        for path, model in self._models.items():
            for state in (it for slot, it in model.balanced(end * self._tick_s).items() if slot in self._slots):
                yield f"{state} of {path} starts on an unstable balance and never moved; start it a little off that"

    def unresolved(
        self, loops: Iterable[Sequence[str]], swing: Callable[[int], float], ends: Collection[float]
    ) -> Iterator[str]:
        """In a finer run. `swing` tells by what share of its size an input turned faster than it was read."""
        for loop in loops:
            paths = sorted(it for it in loop if it in self._models)
            models = [self._models[it] for it in paths]
            if paths[1:] and self._tips(models, max(ends)):
                yield f"{paths[0]} and {paths[1]} start on an unstable balance and never moved; start them off that"
            if paths[1:] and self._drag(models, max(ends)) > _MOST_DRAG:
                yield f"{paths[0]} and {paths[1]} feed each other, and the steps set their pace ({_TOGETHER})"
        for path, model in self._models.items():
            for slot in filter(swing, model.inputs):
                for why in self._aliasing(path, swing(slot) * self._is_own(slot)):
                    yield f"{self._name(slot)} swings faster than it is read, and {why}"
            yield from self._misread_rates(model, ends)
        driving = {it for slot in self._slots & self._graph.of_bodies for it in self._inputs(slot)}
        for slot in filter(swing, sorted(driving)):
            if why := self._shaking(slot):
                yield f"{self._name(slot)} swings faster than it is read, and {why}"

    def _is_own(self, slot: int) -> bool:
        """Contacts chatter at the pace of the step, and the finer run shows what comes of that."""
        return set(self._graph.behind([slot], self._inputs)).isdisjoint(self._graph.assembly.physics_slots.values())

    def _shaking(self, slot: int) -> str:
        """The extremes of a load bound what a body does, unless it rings. Those of a place do not bound a speed."""
        prim, mechanics = self._graph.assembly.ports[slot].info.prim, self._graph.assembly.mission.mechanics
        if self._graph.name(slot).endswith(tuple(axes("position"))):
            return f"{prim} follows only its samples"
        joints = mechanics.joints if self._is_own(slot) else ()
        ends = next(
            (it.bodies for it in joints if it.path == prim), (self._graph.assembly.mission.entities[prim].body,)
        )
        own = {it for end in filter(None, ends) for it in (end, *joined_to(end, joints))}
        for joint in joints:
            for body in (it for it in mechanics.bodies if it.path in own and it.path in joint.bodies):
                if (rate := _ringing(joint, body)) * self._tick_s > _FAST:
                    return f"{joint.path} may ring at {rate / math.tau:.3g} Hz"
        return ""

    def _aliasing(self, reader: str, share: float) -> Iterator[str]:
        """The extremes of a swing, which a finer run shows, bound only what a linear model with no resonance does."""
        for path in sorted(downstream(self._graph.assembly, prims=[reader]) & self._models.keys() | {reader}):
            if resonance := self._models[path].resonance:
                yield f"{path} rings at {resonance:.3g} Hz"
            if share > _RIPPLE and not self._models[path].is_linear:
                yield f"{path} is not linear in what it reads"

    def _drag(self, loop: Sequence[Response], end: float) -> float:
        """A delay h on the wires alters a change at the rate s by s h G / (1 - G), if G is the gain round the loop."""
        if not any(it.order for it in loop):
            return 0.0
        delays = np.array([it.period_s for it in loop for _ in it.outputs])
        fastest, worst = _SLOW / delays.max(), 0.0
        for rate in np.geomspace(1 / max(end * self._tick_s, 1 / fastest), fastest, 4) * _ASKEW:
            gains = self._round(loop, rate)
            try:
                drag = np.linalg.solve(np.eye(len(gains)) - gains, rate * delays[:, np.newaxis] * gains)
            except np.linalg.LinAlgError:  # the wires alone remember a value
                continue
            worst = max(worst, np.abs(np.linalg.eigvals(drag)).max())
        return worst

    def _tips(self, loop: Sequence[Response], end: float) -> bool:
        """Whether it never moved, though its wires make a push grow: 1 - G then changes sign at that real rate."""
        if not (end and any(it.order for it in loop) and all(it.is_still for it in loop)):
            return False
        gains = self._round(loop, (1 + _SLOW * _ASKEW) / (end * self._tick_s))
        return bool(np.linalg.det(np.eye(len(gains)) - gains).real < 0)

    def _round(self, loop: Sequence[Response], rate: complex) -> NDArray[np.complex128]:
        """The gains from each of its outputs, through the wires and one model, to each."""
        outputs, sums = [slot for it in loop for slot in it.outputs], self._graph.sums
        weights = [[sums[slot].weights if slot in sums else {} for slot in it.inputs] for it in loop]
        wires = [np.reshape([[it.get(by, 0.0) for by in outputs] for it in own], (-1, len(outputs))) for own in weights]
        return np.vstack([it.gains(rate) @ own for it, own in zip(loop, wires, strict=True)])

    def _misread_rates(self, model: Response, ends: Collection[float]) -> Iterator[str]:
        """Straight lines have no second derivative, and the first of them come late."""
        if not (ramped := model.ramped):
            return
        rows = [at for at, slot in enumerate(model.outputs) if slot in self._slots]
        sizes = np.abs([model.gains(it * _SLOW * _ASKEW / model.period_s)[rows] for it in (1, 2, 4)])
        with np.errstate(all="ignore"):
            orders = np.diff(np.log2(sizes), axis=0).min(axis=0)
        period = model.period_s / self._tick_s
        for at, onset in ramped.items():
            name = self._name(model.inputs[at])
            if (orders[:, at] > 1.9).any():
                yield f"it rests on the second derivative of {name}, which a wire does not carry ({_TOGETHER})"
            if (orders[:, at] > 0.9).any() and any(SHARP < it - onset < (LEAD_IN + 1) * period for it in ends):
                yield f"it reads the rate of {name} just as that begins to move"

    def _name(self, slot: int) -> str:
        return self._graph.assembly.ports[slot].info.name


def _ringing(joint: Joint, body: Body) -> float:
    """In rad/s: the fastest of its springs on that body alone, of those that are not overdamped."""
    rates = [0.0]
    for freedom in () if body.kinematic else joint.freedoms:
        load = float(np.linalg.eigvalsh(body.inertia)[0]) if freedom.angular else body.mass
        for spring in filter(None, (freedom.drive, freedom.spring)):
            if (mass := 1.0 if spring.per_mass else load) and spring.damping**2 < 4 * spring.stiffness * mass:
                rates.append(math.sqrt(spring.stiffness / mass))
    return max(rates)

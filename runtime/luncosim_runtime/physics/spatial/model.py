"""Compiles a MuJoCo model of the bodies and of the joints that are still attached.

A body's frame starts at its authored centre of mass with the world's axes, so its attitude is its turn since time zero.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, Literal

import mujoco
import numpy as np
from msgspec import Struct

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.rotations import quaternion_of
from luncosim_runtime.physics.spatial.feelers import add_feelers
from luncosim_runtime.physics.spatial.shapes import add_colliders
from luncosim_runtime.physics.spatial.tree import Link, chain_of, ends_of, is_ball, links_of
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.scene.mechanics import Freedom, Joint, Mechanics, Softness
from luncosim_runtime.scene.vehicles import PhysicalWheel, Tyre

Role = Literal["drive", "motor", "spring", "friction"] | int  # or the number of an actuator
ENDLESS = 1e15
TOLERANCE = 1e-10
_RIGID = (0.9999, 0.9999, 0.001, 0.5, 2)  # the highest impedance that MuJoCo takes
SEEN_FROM = 1e3  # a stop has its row from this far off, so that it is met and not overrun
_JOINT, _EQUAL, _OBJECT = mujoco.mjtJoint, mujoco.mjtEq, mujoco.mjtObj
_OFF, _BYTES_FOR_A_GEOM = mujoco.mjtDisableBit, 200_000
_TREAD_SHARE = 0.05  # of a wheel's mass, as the inertia of its tread


class Tread(Struct, frozen=True):
    tyre: Tyre
    radius: float
    spread: float  # the mean square distance across its width
    hinge: Any
    axes: tuple[Any, ...]  # its slide, its twist and its roll
    dampers: tuple[Any, ...]


def origins_of(mechanics: Mechanics) -> Values:
    centres = [body.pose.position + np.array(body.centre_of_mass) @ body.pose.axes for body in mechanics.bodies]
    return np.array([*centres, (0.0, 0.0, 0.0)])


class Model:
    def __init__(
        self, mechanics: Mechanics, attached: Collection[int], driven: Collection[int], terrain: Terrain | None = None
    ) -> None:
        """`driven` holds the joints that may get a servo or a motor."""
        self.mechanics = mechanics
        self.origins = origins_of(mechanics)
        self.links = links_of(mechanics, attached)
        self.ends = ends_of(mechanics)
        self._spec = spec = _new_spec(mechanics)
        self._frames = {-1: spec.worldbody}
        self._axes: dict[tuple[int, Freedom], Any] = {}
        self._balls: dict[int, Any] = {}
        self.rigid_equalities: list[bool] = []
        made = [self._add_link(link) for link in self.links]
        # Each is a fixed tendon along one freedom.
        self.drives = list(self._roles(driven))
        for joint, freedom, _ in self.drives:
            self._add_row(self._axes[joint, freedom])
        for index in sorted(attached):
            self._add_ties(index, mechanics.joints[index])
        self._add_gears()
        self.governors = {
            key: self._add_governor(axis) for key, axis in self._axes.items() if key[1].most_speed < math.inf
        }
        frames = [self._frames[row] for row in (*range(len(mechanics.bodies)), -1)]
        self.treads: list[Tread] = []
        holders = frames.copy()
        for row, tread in self._add_treads():
            holders[row] = tread
        geoms = add_colliders(spec, mechanics, attached, holders, self.origins)
        self.feelers = list(add_feelers(spec, mechanics, terrain, holders, self.origins)) if terrain else []
        for feeler in self.feelers:
            geoms += [(feeler.geom, feeler.collider), (feeler.plane, feeler.ground)]
        spec.memory = _BYTES_FOR_A_GEOM * (100 + min(len(geoms), 2000) + len(made))
        self.mj = spec.compile()
        self.colliders = [collider for _, collider in sorted(geoms, key=lambda pair: pair[0].id)]
        self.link_ids = [body.id for body in made]
        self.ids = np.array([frame.id for frame in frames])
        self.axes = {key: axis.id for key, axis in self._axes.items()}
        self.balls = {key: ball.id for key, ball in self._balls.items()}
        self.shares: dict[int, list[int]] = defaultdict(list)
        for link, body in zip(self.links, self.link_ids, strict=True):
            self.shares[link.body].append(body)
        self.mj.body_sameframe[self.link_ids] = 0  # a centre of mass may move

    def anchor(self, joint: int, side: int) -> Values:
        """In the frame of the body at that end."""
        anchor: Values = self.mechanics.joints[joint].frames[side].position - self.origins[self.ends[joint][side]]
        return anchor

    def _roles(self, driven: Collection[int]) -> Iterator[tuple[int, Freedom, Role]]:
        actuators = defaultdict(list)
        for number, actuator in enumerate(self.mechanics.actuators):
            actuators[actuator.joint].append(number)
        for index, freedom in self._axes:
            joint = self.mechanics.joints[index]
            wanted: dict[Role, object] = {
                "drive": freedom.drive or index in driven,
                "motor": joint.has_motor,
                "spring": freedom.spring,
                "friction": freedom.friction or any(freedom.load_friction),
            }
            yield from ((index, freedom, role) for role, is_wanted in wanted.items() if is_wanted)
            yield from ((index, freedom, number) for number in actuators[joint.path])

    def _add_governor(self, axis: Any) -> Any:
        tendon = self._spec.add_tendon(**_stops(-1, 1))
        tendon.wrap_joint(axis.name, 1)
        return tendon

    def _add_link(self, link: Link) -> Any:
        # The true inertia is written after compiling, which would refuse one that no real solid has.
        name = f"link {link.body} {link.joint}"
        body = self._frames[link.parent].add_body(
            name=name, mass=1, inertia=(1, 1, 1), ipos=(0, 0, 0), explicitinertial=True, simple=False
        )
        if link.joint is None:
            body.add_freejoint()
            body.gravcomp = float(self.mechanics.bodies[link.body].kinematic)
        else:
            self._hang(body, link.joint, link.side)
        if link.closes_loop:
            whole, together = self._frames[link.body].name, (0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0)
            self._equate(_EQUAL.mjEQ_WELD, name1=name, name2=whole, objtype=_OBJECT.mjOBJ_BODY, data=together)
        else:
            self._frames[link.body] = body
        return body

    def _hang(self, body: Any, index: int, side: int) -> None:
        """Place a body so that the joint's frames meet where its coordinates are zero."""
        joint = self.mechanics.joints[index]
        own, other = np.array(joint.frames[side].axes), np.array(joint.frames[1 - side].axes)
        anchor, turned = self.anchor(index, side), own.T @ other
        body.pos, body.quat = self.anchor(index, 1 - side) - anchor @ turned, quaternion_of(turned.tolist())
        chain: list[Freedom | None] = [*chain_of(joint), *[None] * is_ball(joint)]
        for freedom in chain if side else reversed(chain):
            if freedom is None:
                turn = joint.freedoms[-1]  # the three are alike
                spring = {"stiffness": turn.spring.stiffness, "damping": turn.spring.damping} if turn.spring else {}
                self._balls[index] = body.add_joint(
                    type=_JOINT.mjJNT_BALL, pos=anchor, armature=turn.armature, **spring
                )
                continue
            self._axes[index, freedom] = body.add_joint(
                name=f"axis {len(self._axes)}",
                type=_JOINT.mjJNT_HINGE if freedom.angular else _JOINT.mjJNT_SLIDE,
                pos=anchor,
                axis=own[freedom.axis] * (1 if side else -1),
                armature=joint.rotor_inertia + freedom.armature,
                **_stops(freedom.low, freedom.high) | _soft_stops(freedom),
            )

    def _add_row(self, axis: Any) -> Any:
        tendon = self._spec.add_tendon(frictionloss=ENDLESS, solimp_friction=(0.5, 0.5, *_RIGID[2:]))
        tendon.wrap_joint(axis.name, 1)
        return tendon

    def _add_treads(self) -> Iterator[tuple[int, Any]]:
        """Each wheel's row, and the body that holds its shapes."""
        joints = self.mechanics.joints
        hinges = {joints[joint].path: (self.ends[joint][1], axis) for (joint, _), axis in self._axes.items()}
        for wheel in (wheel for vehicle in self.mechanics.vehicles for wheel in vehicle.wheels):
            if isinstance(wheel, PhysicalWheel) and wheel.tyre and wheel.hinge in hinges:
                row, hinge = hinges[wheel.hinge]
                body = self._frames[row].add_body(
                    mass=1e-9, inertia=(1e-12,) * 3, ipos=(0, 0, 0), explicitinertial=True, simple=False
                )
                mass, spread, axle = wheel.mass * _TREAD_SHARE, wheel.width**2 / 12, np.cross(wheel.up, wheel.forward)
                slide = body.add_joint(name=f"slide {row}", type=_JOINT.mjJNT_SLIDE, axis=axle, armature=mass)
                twist = body.add_joint(name=f"twist {row}", axis=wheel.up, armature=mass * spread)
                axes = slide, twist, body.add_joint(name=f"roll {row}", axis=axle, armature=mass * wheel.radius**2)
                dampers = tuple(map(self._add_row, axes))
                self.treads.append(Tread(wheel.tyre, wheel.radius, spread, hinge, axes, dampers))
                yield row, body

    def _add_ties(self, index: int, joint: Joint) -> None:
        if joint.kind == "distance":
            self._tie(index, np.zeros((2, 3)), *joint.distance)
        elif joint.cone:
            # The tips of two unit axes are a chord apart.
            axis, angle = joint.cone
            self._tie(index, np.array([frame.axes[axis] for frame in joint.frames]), 0.0, 2 * math.sin(angle / 2))

    def _tie(self, index: int, offsets: Values, nearest: float, farthest: float) -> None:
        ends = self.ends[index]
        if all(end < 0 or self.mechanics.bodies[end].kinematic for end in ends):
            return
        sites = [
            self._frames[end].add_site(name=f"end {index} {side}", pos=self.anchor(index, side) + offsets[side]).name
            for side, end in enumerate(ends)
        ]
        if not farthest:
            self._equate(_EQUAL.mjEQ_CONNECT, name1=sites[0], name2=sites[1], objtype=_OBJECT.mjOBJ_SITE)
            return
        # A range of no width is two stops that face each other.
        tendon = self._spec.add_tendon(**_stops(nearest or -math.inf, farthest))
        for site in sites:
            tendon.wrap_site(site)

    def _add_gears(self) -> None:
        hinges = {self.mechanics.joints[joint].path: axis.name for (joint, _), axis in self._axes.items()}
        for gear in self.mechanics.gears:
            first, second = map(hinges.get, gear.hinges)
            if first and second:
                law = gear.offset, gear.ratio, *[0] * 10
                self._equate(_EQUAL.mjEQ_JOINT, gear.softness, name1=first, name2=second, data=law)

    def _equate(self, kind: Any, softness: Softness | None = None, **fields: Any) -> None:
        law = {"solref": softness.reference, "solimp": softness.impedance} if softness else {"solimp": _RIGID}
        self._spec.add_equality(type=kind, **law, **fields)
        self.rigid_equalities.append(not softness)


def _stops(low: float, high: float) -> dict[str, Any]:
    if (low, high) == (-math.inf, math.inf):
        return {}
    span = max(low, -ENDLESS), min(max(high, low + 1e-9), ENDLESS)
    return {"limited": True, "range": span, "margin": SEEN_FROM, "solimp_limit": _RIGID}


def _soft_stops(freedom: Freedom) -> dict[str, Any]:
    if not (soft := freedom.soft_stops) or (freedom.low, freedom.high) == (-math.inf, math.inf):
        return {}
    return {"margin": freedom.stop_margin, "solref_limit": soft.reference, "solimp_limit": soft.impedance}


def _new_spec(mechanics: Mechanics) -> Any:
    spec = mujoco.MjSpec()
    spec.compiler.degree = spec.compiler.usethread = False
    spec.option.gravity = mechanics.gravity
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    cones, rules = mujoco.mjtCone, mechanics.soft_rules
    spec.option.cone = cones.mjCONE_PYRAMIDAL if rules.pyramidal else cones.mjCONE_ELLIPTIC
    spec.option.impratio = rules.friction_hardness
    spec.option.disableflags = _OFF.mjDSBL_AUTORESET | _OFF.mjDSBL_FILTERPARENT | _OFF.mjDSBL_SENSOR
    spec.option.disableflags |= _OFF.mjDSBL_EULERDAMP  # it would change velocities after the solver has set them
    spec.option.tolerance = TOLERANCE
    return spec

"""Arranges bodies and joints as the trees that MuJoCo's coordinates need."""

import math
from collections import defaultdict, deque
from collections.abc import Collection

from msgspec import Struct

from luncosim_runtime.scene.mechanics import Freedom, Joint, Mechanics


class Link(Struct, frozen=True):
    """A body and what it hangs from. A joint that closes a loop carries a share of a body, welded to the rest."""

    body: int
    parent: int = -1  # the world is the last row
    joint: int | None = None  # none for a free body
    side: int = 1  # which of the joint's ends the body is
    closes_loop: bool = False


def ends_of(mechanics: Mechanics) -> list[tuple[int, int]]:
    row = {body.path: index for index, body in enumerate(mechanics.bodies)} | {"": -1}
    return [(row[joint.bodies[0]], row[joint.bodies[1]]) for joint in mechanics.joints]


def links_of(mechanics: Mechanics, attached: Collection[int]) -> list[Link]:
    """Parents come first. Each tree grows from the world, from a kinematic body or from its heaviest body."""
    bodies, ends = mechanics.bodies, ends_of(mechanics)
    driven = [-1, *(index for index, body in enumerate(bodies) if body.kinematic)]
    joints_at = defaultdict(list)
    for index in sorted(attached):
        if mechanics.joints[index].kind != "distance":
            for side, body in enumerate(ends[index]):
                joints_at[body].append((index, 1 - side))
    links, placed, used = [Link(body) for body in driven[1:]], set(driven), set()

    def grow(waiting: deque[int]) -> None:
        while waiting:
            parent = waiting.popleft()
            for joint, side in joints_at[parent]:
                body = ends[joint][side]
                if joint not in used and body >= 0 and not bodies[body].kinematic:
                    used.add(joint)
                    links.append(Link(body, parent, joint, side, body in placed))
                    if body not in placed:
                        placed.add(body)
                        waiting.append(body)

    grow(deque(driven))
    # A joint that says where it starts moves its second body, so such a tree grows from the base.
    joints = (mechanics.joints[index] for index in attached)
    posed = any(joint.places_link or any(map(is_posed, joint.freedoms)) for joint in joints)
    bases = {first for first, _ in ends} - {second for _, second in ends} if posed else set()
    for root in sorted(range(len(bodies)), key=lambda index: (index not in bases, -bodies[index].mass)):
        if root not in placed:
            placed.add(root)
            links.append(Link(root))
            grow(deque([root]))
    return links


def is_posed(freedom: Freedom) -> bool:
    return freedom.start is not None or freedom.start_speed is not None


def is_ball(joint: Joint) -> bool:
    return sum(each.angular and not each.drive and reach(each) == math.inf for each in joint.freedoms) == 3 and all(
        each.low == -each.high for each in joint.freedoms if each.angular
    )


def reach(freedom: Freedom) -> float:
    return max(-freedom.low, freedom.high)


def chain_of(joint: Joint) -> list[Freedom]:
    """Its slides and hinges from the first frame to the second. Of three hinges, the narrowest is the middle one."""
    slides = [each for each in joint.freedoms if not each.angular]
    turns = [] if is_ball(joint) else [each for each in joint.freedoms if each.angular]
    if len(turns) == 3:
        narrowest = min((turns[1], turns[0], turns[2]), key=reach)
        turns.remove(narrowest)
        turns.insert(1, narrowest)
    return slides + turns

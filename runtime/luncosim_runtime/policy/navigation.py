"""One tick of driving to a point, for a vehicle with wheels or a route follower."""

from typing import TYPE_CHECKING, Literal

from luncosim_runtime.policy.steering import STOPPED, Setting, course_to, setting_for
from luncosim_runtime.scene.vectors import Numbers
from luncosim_runtime.traverse.motion import Goal

if TYPE_CHECKING:
    from luncosim_runtime.policy.world import World

# A follower that is "bound" finds its own way, and needs no more orders.
Status = Literal["arrived", "steering", "bound", "cut off"]


def head_for(world: "World", vessel: str, point: Numbers, speed: float, radius: float) -> tuple[Status, Setting]:
    """The caller writes the controls. A follower stops by itself at the radius, however long the tick."""
    if follower := world.following(vessel):
        goal = Goal((point[0], point[1], point[2]), max(radius, 0.0))
        has_arrived = follower.is_at(goal)
        follower.goal = None if has_arrived else goal
        if has_arrived:
            return "arrived", STOPPED
        return "cut off" if follower.is_cut_off(goal) else "bound", (speed, 0.0, 0.0)
    handling = world.piloting.handling(vessel)
    course = course_to(world.poses.place(world.entities[vessel]), point, handling)
    return ("arrived", STOPPED) if course.away <= radius else ("steering", setting_for(course, speed, radius, handling))


def drop_goal(world: "World", vessel: str) -> None:
    if follower := world.followers.get(vessel):
        follower.goal = None

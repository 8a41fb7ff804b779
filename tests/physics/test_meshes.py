"""Each approximation of a mesh, and colliders that a group makes."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from luncosim_runtime.scene.hulls import convex_pieces, hull_faces
from physics.stages import BODY, ON_BOTH_ENGINES, SOLID, ball, ground, mesh, prim

# A channel 3 m wide, 2 m high and 2 m deep, with a slot 1 m wide whose floor is 0.5 m up.
OUTLINE = [(-1.5, 0), (1.5, 0), (1.5, 2), (0.5, 2), (0.5, 0.5), (-0.5, 0.5), (-0.5, 2), (-1.5, 2)]
POINTS = [(x, y, z) for z in (1, -1) for x, y in OUTLINE]
FRONT = [(0, 1, 4, 5), (1, 2, 3, 4), (0, 5, 6, 7)]
QUADS = [*FRONT, *([8 + i for i in quad[::-1]] for quad in FRONT)]
QUADS += [(i, 8 + i, 8 + (i + 1) % 8, (i + 1) % 8) for i in range(8)]
CHANNEL = mesh(POINTS, [4] * len(QUADS), [corner for quad in QUADS for corner in quad])


def channel(approximation, *lines, api=(BODY, SOLID), **place):
    return prim(
        "Mesh", "Channel", *CHANNEL, f'token physics:approximation = "{approximation}"', *lines, api=api, **place
    )


@ON_BOTH_ENGINES
@pytest.mark.parametrize(
    ("approximation", "floor"),
    [
        *((name, 0.5) for name in ("none", "convexDecomposition", "meshSimplification", "sdf")),
        ("convexHull", 2),
        ("boundingCube", 2),
    ],
)
def test_a_ball_rests_in_a_moving_channel_or_on_what_stands_for_it(fly, approximation, floor):
    got = fly(3, ground(), channel(approximation), ball("B", mass=500, radius=0.25, at=(0, 2.3, 0)))
    assert got["B.position_y"][-1] == pytest.approx(floor + 0.25, abs=0.01)
    assert got["Channel.mass"][0] == pytest.approx(9000)


def test_a_bounding_sphere_holds_the_farthest_corner(fly):
    got = fly(2, channel("boundingSphere", api=[SOLID]), ball("B", radius=0.25, at=(0, 3.5, 0)), planar=False)
    assert got["B.position_y"][-1] == pytest.approx(1 + 4.25**0.5 + 0.25, abs=0.01)


def test_one_hull_is_all_that_a_decomposition_may_be_allowed(fly):
    solid = channel("convexDecomposition", "int physxConvexDecompositionCollision:maxConvexHulls = 1")
    got = fly(2, ground(), solid, ball("B", radius=0.25, at=(0, 2.3, 0)), planar=False)
    assert got["B.position_y"][-1] == pytest.approx(2.25, abs=0.01)


def test_a_group_gives_its_shapes_its_approximation_and_shares_out_its_mass(fly):
    shapes = prim("Mesh", "Channel", *CHANNEL), prim("Cube", "Block", "double size = 1", at=(0, 0.5, 0))
    lines = 'token physics:approximation = "convexHull"', "float physics:mass = 100"
    body = prim("Xform", "Body", prim("Xform", "Group", *lines, *shapes, api=[SOLID]), api=[BODY])
    got = fly(2, ground(), body, ball("B", radius=0.25, at=(0, 2.3, 0)), planar=False)
    assert got["B.position_y"][-1] == pytest.approx(2.25, abs=0.01)
    assert (got["Body.mass"][0], got["Body/Group/Block.mass"][0]) == pytest.approx((100, 10))


def test_an_unknown_approximation_is_refused(problem):
    assert problem(channel("convexhull")) == ("bad-value", 'token physics:approximation = "convexhull"')


@pytest.mark.parametrize("seed", range(20))
def test_hulls_agree_with_qhull(seed):
    points = np.random.default_rng(seed).normal(size=(200, 3)) * (1, 2, 3)
    points = points.round() if seed % 2 else points  # many then share a plane, or a place
    assert np.linalg.det(points[hull_faces(points)]).sum() / 6 == pytest.approx(ConvexHull(points).volume, rel=1e-5)


def test_the_pieces_of_a_ring_cover_it_and_leave_its_hole():
    around, through = np.meshgrid(np.linspace(0, 2 * np.pi, 25), np.linspace(0, 2 * np.pi, 9))
    reach = 1 + 0.25 * np.cos(through)
    grid = np.stack([reach * np.cos(around), reach * np.sin(around), 0.25 * np.sin(through)], axis=-1)
    a, b, c, d = (part.reshape(-1, 3) for part in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]))
    triangles = np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])
    pieces, gap = convex_pieces(triangles, 32)
    hulls = [ConvexHull(piece) for piece in pieces]
    assert gap < 0.02
    assert sum(hull.volume for hull in hulls) == pytest.approx(np.linalg.det(triangles).sum() / 6, rel=0.1)
    outside = [(a @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1) for hull in hulls]
    assert np.min(outside, axis=0).max() < 0.005

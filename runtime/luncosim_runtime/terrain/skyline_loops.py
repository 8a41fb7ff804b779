"""The inner loops of skylines, in the part of Python that `compiled` takes. A slope is the tangent of an elevation."""

from math import atan2, floor, inf, nan, sqrt

from luncosim_runtime.terrain.compiled import Doubles, Singles
from luncosim_runtime.terrain.globe import MOON_RADIUS

HIGHEST = 10_800.0  # no ground on the Moon is higher
BLOCK, KNOTS = 256, 65
# `charts` starts with these cells, and goes on with one row for each model, the finest first.
# The block last read rises by at most RISE_HERE in a pixel, and goes on for ROOM_HERE pixels each way.
# No side of its pixels is under NARROWEST_HERE metres. Its model is the ground for ALONE_HERE metres each way.
MODELS_END, WANTED, SPACING_HERE, RISE_HERE, ROOM_HERE, NARROWEST_HERE, ALONE_HERE = range(7)
PLAIN, SLACK, FIRST_MODEL = range(7, 10)
# A row has three axes, and then these. The four after the scales bound its pixels. KNOTS_AT and BLOCKS_AT say
# where its knots and its blocks' places are in `charts`.
IS_CYLINDER, X0, Y0, X_SCALE, Y_SCALE, TOP, BOTTOM, LEFT, RIGHT = range(9, 18)
SPACING, STACKS, KNOTS_AT, BLOCKS_AT, WIDEST = range(18, 23)  # WIDEST is the least cosine from the third axis
BALL, BALL_RADIUS, ROW = 23, 26, 27  # the centre and the radius of a ball that holds the model's verticals
# A ray has the eye's vertical and a level direction, and then these. Those from KNOWN on are results:
# two slopes, the distance at which the data stops, and the distances of the ground that gives each slope.
# A ray stops at ground that is steeper than ENOUGH.
# A thick ray meets the highest ground within THICK metres, and FLARE more for each metre out. Below 0, the lowest.
EYE_HEIGHT, NEAREST, REACH, LEAST, ENOUGH, THICK, FLARE, KNOWN, POSSIBLE, GAP, PEAK, FEARED, RAY = range(6, 19)

# Ground with no data may rise from the last known point like a crater's wall, and on from there like a massif.
_WALL_SLOPE, _WALL_HEIGHT, _MASSIF_SLOPE = 0.7, 4500.0, 0.1
_FIRST_STEP, _GROWTH = 0.05, 0.2
_FAR_STEP = 1 / 192  # of the distance, once that is more than half a pixel, where no ground in between can show
_SURE = 0.9  # of a leap, since a block's pixels are measured at only a few places
_LONGEST_NEAR_STEP = 500.0
_FINER = 8  # around the highest sample
_FINEST = 1024  # around a crest
_PLAIN_SPACING = 100.0
_MOST_CELLS = 64  # under one sample of a thick ray; past that, the ground may be any height


def _mix(a: float, b: float, c: float, d: float, across: float, down: float) -> float:
    upper = a + across * (b - a)
    return upper + down * (c + across * (d - c) - upper)


def _length(x: float, y: float) -> float:
    return sqrt(x * x + y * y)


def _pixel_height(charts: Doubles, blocks: Singles, at: float, row: float, column: float) -> float:
    top, left, band, stack = floor(row), floor(column), floor(row / BLOCK), floor(column / BLOCK)
    place = charts[at + BLOCKS_AT] + band * charts[at + STACKS] + stack
    if charts[place] < 0:
        charts[WANTED] = place
        return nan
    k = charts[place] + (top - band * BLOCK) * (BLOCK + 1) + (left - stack * BLOCK)
    m = k + BLOCK + 1
    charts[RISE_HERE] = blocks[charts[place] + (BLOCK + 1) * (BLOCK + 1)]
    charts[NARROWEST_HERE] = blocks[charts[place] + (BLOCK + 1) * (BLOCK + 1) + 1]
    charts[ROOM_HERE] = BLOCK / 2 - max(abs(row - (band + 0.5) * BLOCK), abs(column - (stack + 0.5) * BLOCK))
    return _mix(blocks[k], blocks[k + 1], blocks[m], blocks[m + 1], column - left, row - top)


def extreme(
    charts: Doubles, blocks: Singles, at: float, row: float, column: float, down: float, across: float
) -> float:
    """The highest or lowest within so many pixels. Heights run straight, so that is on a corner or a grid line."""
    side: float = charts[SLACK] / abs(charts[SLACK])
    best = side * _pixel_height(charts, blocks, at, row, column)
    if (2 * down + 1) * (2 * across + 1) > _MOST_CELLS:
        return side * HIGHEST
    bottom, right = min(row + down, charts[at + BOTTOM]), min(column + across, charts[at + RIGHT])
    row = max(row - down, charts[at + TOP])
    while row < floor(bottom) + 2:
        along = max(column - across, charts[at + LEFT])
        while along < floor(right) + 2:
            best = max(best, side * _pixel_height(charts, blocks, at, min(row, bottom), min(along, right)))
            along = floor(along) + 1
        row = floor(row) + 1
    if charts[WANTED] > 0:
        return nan
    return side * best


def _model_height(charts: Doubles, blocks: Singles, at: float, px: float, py: float, pz: float) -> float:
    """NaN in a hole, and infinite past the edge."""
    c = charts[at + 6] * px + charts[at + 7] * py + charts[at + 8] * pz
    if c < charts[at + WIDEST]:
        return inf
    a = charts[at] * px + charts[at + 1] * py + charts[at + 2] * pz
    b = charts[at + 3] * px + charts[at + 4] * py + charts[at + 5] * pz
    if charts[at + IS_CYLINDER] > 0:
        x, y = atan2(a, c), atan2(b, sqrt(a * a + c * c))
    else:
        x, y = a / (1 + c), b / (1 + c)
    x, y = (x - charts[at + X0]) * charts[at + X_SCALE], (y - charts[at + Y0]) * charts[at + Y_SCALE]
    if x > -1 and x < KNOTS and y > -1 and y < KNOTS:
        i, j = min(max(floor(x), 0), KNOTS - 2), min(max(floor(y), 0), KNOTS - 2)
        k = charts[at + KNOTS_AT] + 2 * (j * KNOTS + i)
        m = k + 2 * KNOTS
        row = _mix(charts[k], charts[k + 2], charts[m], charts[m + 2], x - i, y - j)
        column = _mix(charts[k + 1], charts[k + 3], charts[m + 1], charts[m + 3], x - i, y - j)
        down, across = (row - charts[at + TOP]) * (charts[at + BOTTOM] - row), charts[at + RIGHT] - column
        if down >= 0 and across * (column - charts[at + LEFT]) >= 0:
            edge = min(min(row - charts[at + TOP], charts[at + BOTTOM] - row), min(across, column - charts[at + LEFT]))
            height = _pixel_height(charts, blocks, at, row, column)
            charts[ALONE_HERE] = min(charts[ROOM_HERE], edge) * charts[NARROWEST_HERE]
            if charts[SLACK] == 0 or height != height:
                return height
            if charts[at + IS_CYLINDER] > 0:
                x, y = charts[at + X_SCALE] / sqrt(a * a + c * c), charts[at + Y_SCALE]
            else:
                x, y = charts[at + X_SCALE] / (1 + c), charts[at + Y_SCALE] / (1 + c)
            arc = abs(charts[SLACK]) / MOON_RADIUS
            down = arc * _length(x * (charts[k + 2] - charts[k]), y * (charts[m] - charts[k]))
            across = arc * _length(x * (charts[k + 3] - charts[k + 1]), y * (charts[m + 1] - charts[k + 1]))
            return extreme(charts, blocks, at, row, column, down, across)
    return inf


def height_at(charts: Doubles, blocks: Singles, x: float, y: float, z: float) -> float:
    """Under a unit vector. NaN if it is unknown, or if a block is WANTED first."""
    at: float = FIRST_MODEL
    otherwise: float = charts[PLAIN]
    apart = inf
    while at < charts[MODELS_END] and charts[WANTED] == 0:
        height = _model_height(charts, blocks, at, x, y, z)
        if height < inf:
            charts[SPACING_HERE], charts[ALONE_HERE] = charts[at + SPACING], min(charts[ALONE_HERE], apart)
            return height
        if height != height:
            otherwise = nan
        a, b, c = x - charts[at + BALL], y - charts[at + BALL + 1], z - charts[at + BALL + 2]
        apart = min(apart, MOON_RADIUS * (sqrt(a * a + b * b + c * c) - charts[at + BALL_RADIUS]))
        at += ROW
    charts[SPACING_HERE], charts[RISE_HERE], charts[ROOM_HERE] = _PLAIN_SPACING, 0.0, inf
    charts[NARROWEST_HERE], charts[ALONE_HERE] = _PLAIN_SPACING, apart
    return otherwise


def heights_at(charts: Doubles, blocks: Singles, points: Doubles, first: float, count: float) -> float:
    """Puts the height after each unit vector. Gives what `march` does."""
    while first < count:
        points[4 * first + 3] = height_at(
            charts, blocks, points[4 * first], points[4 * first + 1], points[4 * first + 2]
        )
        if charts[WANTED] > 0:
            return first
        first += 1
    return count


def _height_along(charts: Doubles, blocks: Singles, rays: Doubles, at: float, distance: float) -> float:
    """A distance is twice the radius times the tangent of half the arc, which spares a sine and a cosine."""
    half = distance * (0.5 / MOON_RADIUS)
    scale = 1 / (1 + half * half)
    up, out = (1 - half * half) * scale, 2 * half * scale
    x, y = up * rays[at] + out * rays[at + 3], up * rays[at + 1] + out * rays[at + 4]
    charts[SLACK] = rays[at + THICK] + distance * rays[at + FLARE]
    height = height_at(charts, blocks, x, y, up * rays[at + 2] + out * rays[at + 5])
    charts[SLACK] = 0
    return height


def _slope(eye: float, height: float, distance: float) -> float:
    half = distance * (0.5 / MOON_RADIUS)
    return (height - eye - half * half * (2 * MOON_RADIUS + height + eye)) / (2 * half * (MOON_RADIUS + height))


def _crest(charts: Doubles, blocks: Singles, rays: Doubles, at: float, distance: float, step: float) -> float:
    """The highest slope within a step of a sample that is above those on each side."""
    eye = rays[at + EYE_HEIGHT]
    best = _slope(eye, _height_along(charts, blocks, rays, at, distance), distance)
    finest = step / _FINEST
    while step > finest:
        step = step / 2
        tried, last = distance - step, distance + 2 * step
        while tried < last:
            if tried >= max(rays[at + NEAREST], _FIRST_STEP) and tried < rays[at + REACH]:
                slope = _slope(eye, _height_along(charts, blocks, rays, at, tried), tried)
                if slope > best:
                    best, distance = slope, tried
            tried += 2 * step
    return best


def _unseen(charts: Doubles, slope: float, highest: float, distance: float) -> float:
    """How far on from the last sample no ground can reach the highest slope."""
    climb: float = charts[RISE_HERE] / charts[SPACING_HERE] + max(-highest, 1e-9)
    room: float = charts[ROOM_HERE] * charts[SPACING_HERE]
    return min((highest - slope) * distance / climb, room)


def _leap(charts: Doubles, rays: Doubles, at: float, slope: float, highest: float, distance: float) -> float:
    """As `_unseen`, but so far that it must stop short of any edge, hole or other model."""
    alone: float = charts[ALONE_HERE] - 2 * abs(rays[at + THICK] + distance * rays[at + FLARE])
    if alone <= 0:
        return 0
    climb: float = (1 + abs(rays[at + FLARE])) * charts[RISE_HERE] / charts[NARROWEST_HERE] + max(-highest, 1e-9)
    return _SURE * min((highest - slope) * distance / climb, alone)


def _march(charts: Doubles, blocks: Singles, rays: Doubles, at: float) -> float:
    eye, reach, least = rays[at + EYE_HEIGHT], rays[at + REACH], rays[at + LEAST]
    known, possible, gap, peak, peak_step = -inf, -inf, 0.0, 0.0, 0.0
    last, last_height, lost, feared, spacing = 0.0, eye, 0.0, 0.0, inf
    distance, step, before, earlier = _FIRST_STEP, _FIRST_STEP, -inf, inf
    longer, careful = _FIRST_STEP, 0.0
    while distance < reach and _slope(eye, max(eye, HIGHEST), distance) > max(known, least):
        if known > rays[at + ENOUGH]:
            rays[at + KNOWN], rays[at + POSSIBLE], rays[at + GAP] = known, known, 0.0
            return 0
        height = _height_along(charts, blocks, rays, at, distance)
        free = distance * _FAR_STEP
        if height == height and charts[SPACING_HERE] < min(spacing, step) and distance > careful:
            # It has stepped into a finer model, so it goes back, and finds the edge in that one's steps.
            careful, spacing, free = distance, charts[SPACING_HERE], 0.0
            distance -= step
        elif height == height:
            slope = _slope(eye, height, distance)
            if distance >= careful:
                spacing = charts[SPACING_HERE]
            if distance + free >= rays[at + NEAREST]:
                free = min(free, _unseen(charts, slope, max(known, least), distance))
                free = max(free, _leap(charts, rays, at, slope, max(known, least), distance))
            # Between samples, a crest may stand as far above the highest as that does above its neighbours.
            most = 2 * before - min(earlier, slope)
            if before >= max(earlier, slope) and most > max(known, least) and last >= rays[at + NEAREST]:
                crest = _crest(charts, blocks, rays, at, last, max(step, longer))
                if crest > known:
                    known, peak, peak_step = crest, last, step
            last, last_height, earlier, before = distance, height, before, slope
            if slope > known and distance >= rays[at + NEAREST]:
                known, peak, peak_step = slope, distance, step
        elif charts[WANTED] > 0:
            return 0
        else:
            if lost <= last:
                lost = distance
            rise = min(_WALL_SLOPE * (distance - last), _WALL_HEIGHT + _MASSIF_SLOPE * (distance - last))
            slope = _slope(eye, min(last_height + rise, HIGHEST), distance)
            if slope > possible:
                possible, gap, feared = slope, lost, distance
        if distance < careful:
            free = 0.0
        longer = step
        step = min(_FIRST_STEP + _GROWTH * distance, max(min(spacing / 2, _LONGEST_NEAR_STEP), free))
        distance += step
    if last + step >= reach and last >= rays[at + NEAREST] and before >= earlier:  # no sample lies beyond it
        known = max(known, _crest(charts, blocks, rays, at, last, step))
    distance = max(peak - peak_step, _FIRST_STEP)
    while distance < min(peak + peak_step, reach):
        known = max(known, _slope(eye, _height_along(charts, blocks, rays, at, distance), distance))
        distance += peak_step / _FINER
    rays[at + KNOWN], rays[at + POSSIBLE], rays[at + GAP] = known, max(known, possible), gap
    rays[at + PEAK], rays[at + FEARED] = peak, feared
    return 0


def march(charts: Doubles, blocks: Singles, rays: Doubles, first: float, count: float) -> float:
    """Fills in the rays' results. Gives the first that is not done, since a block is WANTED, or else the count."""
    while first < count:
        first += _march(charts, blocks, rays, first * RAY)
        if charts[WANTED] > 0:
            return first
        first += 1
    return count


def _tangent(hull: Doubles, size: float, x: float, y: float) -> float:
    """The steepest slope from a point to the hull."""
    slope: float = (hull[size - 1] - y) / (x - hull[size - 2])
    while size > 2 and hull[size - 3] - y > slope * (x - hull[size - 4]):
        size -= 2
        slope = (hull[size - 1] - y) / (x - hull[size - 2])
    return slope


def sweep(
    heights: Doubles,
    slopes: Doubles,
    hull: Doubles,
    rows: float,
    columns: float,
    drift: float,
    step: float,
    bend: float,
    lift: float,
) -> float:
    """Adds each cell's horizon to `slopes`, looking towards column 0 and `drift` rows up for each column, 0 to 1.

    Parallel lines cross the grid a row apart. Each keeps the convex hull of the ground behind it, on which the horizon
    lies, and shares its answer between the two cells that it passes. `bend` is the ground's curvature,
    and `lift` the eye's height above it.
    """
    line = -floor(drift * (columns - 1)) - 1.0
    while line < rows:
        size, column = 0.0, 0.0
        if line < -1:
            column = floor((-1 - line) / drift)
        while column < columns and line + drift * column < rows:
            row = line + drift * column
            top, x = floor(row), column * step
            upper, lower = (
                heights[max(top, 0) * columns + column],
                heights[min(max(top + 1, 0), rows - 1) * columns + column],
            )
            if row > top:
                upper += (row - top) * (lower - upper)
            y, slope = upper - bend * x * x / 2, 0.0
            if row > -1 and y == y:
                while size > 2 and (hull[size - 3] - y) * (x - hull[size - 2]) >= (hull[size - 1] - y) * (
                    x - hull[size - 4]
                ):
                    size -= 2
                if size > 0:
                    slope = _tangent(hull, size, x, y + lift) - bend * x
                hull[size], hull[size + 1] = x, y
                size += 2
            if top >= 0:
                slopes[top * columns + column] += (1 - (row - top)) * slope
            if top >= -1 and top + 1 < rows:
                slopes[(top + 1) * columns + column] += (row - top) * slope
            column += 1
        line += 1
    return 0

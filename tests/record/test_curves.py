"""What ports did between their samples: kept, read back, plotted, in trends and exported."""

import csv
import math
import sqlite3
from contextlib import closing

import numpy as np
import pyarrow.parquet as pq
import pytest
import zstandard

from luncosim_core.diagnostics import InputError
from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.control.readers.history import PortHistory
from luncosim_runtime.control.readers.moments import Moments
from luncosim_runtime.cosim.traces import Curve
from luncosim_runtime.record.curves import MOST_IN_A_TICK, pack_curves
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.series import RecordOutline, SeriesRecord
from luncosim_runtime.record.writer import RecordWriter
from luncosim_tui.cli import main

PORTS = [PortInfo(f"/A.{name}", "out") for name in "abc"]
TICKS = 200


def curve(*points):
    return Curve(*np.array(points, float).reshape(-1, 2).T)


def points_of(it, start=0, stop=math.inf):
    return [(t, v) for t, v in zip(it.ticks.tolist(), it.values.tolist(), strict=True) if start <= math.ceil(t) < stop]


def blocks(rows, curves, cuts):
    for start, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True):
        inside = {slot: curve(*found) for slot, it in curves.items() if (found := points_of(it, start, stop))}
        yield np.arange(start, stop), rows[start:stop], [], inside


def written(path, rows, curves, cuts=(), tick_s=0.1):
    with closing(RecordWriter(path, PORTS)) as writer:
        writer.note(tick_s=tick_s)
        for turn, block in enumerate(blocks(rows, curves, cuts)):
            writer.feed(*block)
            if turn % 3:  # some chunks are several blocks
                writer.commit()
        writer.commit(wait=True)
    return path


def drawn(seed):
    """The first port has no curve, and the last has samples that never move."""
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(TICKS, 3)) * [1, 1, 0]
    times = (np.unique(generator.integers(1, 4 * (TICKS - 1), size) / 4) for size in (300, 9))
    curves = {slot: Curve(at, 3 * generator.normal(size=len(at))) for slot, at in enumerate(times, 1)}
    return rows, curves, np.unique(generator.integers(1, TICKS, 12)).tolist()


def values_of(rows, curves, slot, ticks):
    """Every true value that comes with those ticks."""
    points = dict(points_of(curves.get(slot, curve()), ticks.start, ticks.stop))
    return list(({tick: rows[tick, slot] for tick in ticks if 0 <= tick < len(rows)} | points).values())


@pytest.mark.parametrize("seed", range(4))
def test_any_stretch_reads_back_exactly(tmp_path, seed):
    rows, curves, cuts = drawn(seed)
    with Record(written(tmp_path / "a", rows, curves, cuts)) as record:
        for start, stop in ((0, TICKS), (cuts[2], cuts[5]), (cuts[3] - 1, cuts[3] + 1), (77, 78), (500, 600)):
            found = {slot: points_of(it) for slot, it in record.curves(start, stop).items()}
            assert found == {slot: own for slot, it in curves.items() if (own := points_of(it, start, stop))}
        assert list(record.curves(0, TICKS, [0, 2])) == [2]


def test_without_curves_nothing_is_stored(tmp_path):
    with closing(sqlite3.connect(written(tmp_path / "a", np.zeros((9, 3)), {}, [4]))) as database:
        assert database.execute("SELECT DISTINCT curves FROM chunks").fetchall() == [(None,)]


def test_a_crowded_tick_is_thinned_but_keeps_its_extremes_and_its_last_point(tmp_path):
    times = np.concatenate([[0.5], 1 + np.arange(1, 20_001) / 10_000, [3.25, 3.5]])
    whole = Curve(times, np.random.default_rng(0).normal(size=len(times)))
    kept = []
    for name, cuts in (("a", []), ("b", [1, 2, 3, 4])):
        with Record(written(tmp_path / name, np.zeros((5, 3)), {1: whole}, cuts)) as record:
            kept.append(record.curves(0, 5)[1])
    assert points_of(kept[0]) == points_of(kept[1])
    for tick in range(1, 5):
        some, every = (points_of(it, tick, tick + 1) for it in (kept[0], whole))
        assert min(len(every), 14) <= len(some) <= MOST_IN_A_TICK
        assert {every[-1], *(pick(every, key=lambda it: it[1]) for pick in (min, max))} <= set(some) <= set(every)


@pytest.mark.parametrize(
    "packed",
    [
        b"",
        "text",
        pack_curves({1: curve((0.5, 1))})[:-1] + b"?",
        zstandard.compress(bytes(8)),
        zstandard.compress(b"\xff" * 40),
        pack_curves({3: curve((0.5, 1))}),
        pack_curves({1: curve((8.5, 1))}),
        pack_curves({1: curve((2.5, 1), (1.5, 1))}),
    ],
    ids=["empty", "text", "checksum", "no port", "no number", "other port", "other tick", "disordered"],
)
def test_damaged_curves_are_reported(tmp_path, packed):
    with closing(sqlite3.connect(path := written(tmp_path / "a", np.zeros((9, 3)), {}))) as database, database:
        database.execute("UPDATE chunks SET curves = ?", (packed,))
    with Record(path) as record, pytest.raises(InputError, match="the record is damaged"):
        record.curves(0, 9)


def test_an_event_keeps_every_field(tmp_path):
    events = [Event(3, 0.3, "hit", "/A", "warning", 1.0, 2.75, (1.5, 1.625)), Event(4, 0.4, "said", "/B")]
    with closing(RecordWriter(tmp_path / "a", PORTS)) as writer:
        writer.feed(np.arange(5), np.zeros((5, 3)), events)
        writer.commit(wait=True)
    with Record(tmp_path / "a") as record:
        assert record.events() == events


@pytest.mark.parametrize(("seed", "stride"), [(0, 1), (1, 5), (2, 16), (3, 48)])
def test_a_plot_spans_every_point(tmp_path, seed, stride):
    rows, curves, cuts = drawn(seed)
    ticks = range(0, TICKS, stride)
    with SeriesRecord(written(tmp_path / "a", rows, curves, cuts)) as record:
        for slot, found in enumerate(RecordOutline().spans(record, [0, 1, 2], ticks)):
            columns = [values_of(rows, curves, slot, range(tick, tick + stride)) for tick in ticks]
            assert found.T.tolist() == [[min(column), max(column)] for column in columns]


@pytest.mark.parametrize("seed", range(4))
def test_a_trend_shows_the_furthest_peak_outside_two_samples_live_and_from_a_record(tmp_path, seed):
    rows, curves, cuts = drawn(seed)
    stride, expected = 10, [[value] for value in rows[0]]
    for slot, trend in enumerate(expected):
        for tick in range(stride, TICKS, stride):
            low, high = sorted(rows[[tick - stride, tick], slot])
            values = values_of(rows, curves, slot, range(tick - stride + 1, tick + 1))
            outside, peak = max((max(value - high, low - value), value) for value in values)
            trend.append(peak if outside > 0 else rows[tick, slot])
    assert any(expected[2])
    history = PortHistory(3, stride)
    for block in blocks(rows, curves, cuts):
        history.feed(*block)
    assert history.recent([0, 1, 2], 256) == expected
    with Record(written(tmp_path / "a", rows, curves, cuts)) as record:
        (moments := Moments(record)).catch_up(record)
        assert [it.history for it in moments.readings(record, TICKS - 1, [0, 1, 2], 256).values()] == expected


def test_export_adds_the_points_only_when_asked(tmp_path):
    curves = {1: curve((0.5, 9), (1, 8)), 2: curve((0.5, -1), (1.25, -2))}
    path = written(tmp_path / "a", np.arange(9.0).reshape(3, 3), curves, [1, 2], tick_s=2)

    def exported(name, *options):
        out = tmp_path / name
        assert main(["export", str(path), "--out", str(out), *options]) == 0
        if out.suffix == ".parquet":
            return [list(row.values()) for row in pq.read_table(out).to_pylist()]
        return [[float(it) if it else None for it in row] for row in csv.reader(out.read_text().splitlines()[1:])]

    for name in ("a.csv", "a.parquet"):
        assert exported(name) == [[0, 0, 0, 1, 2], [2, 1, 3, 4, 5], [4, 2, 6, 7, 8]]
        assert exported(name, "--between-ticks") == [
            [0, 0, 0, 1, 2],
            [1, 0.5, None, 9, -1],
            [2, 1, 3, 8, 5],
            [2.5, 1.25, None, None, -2],
            [4, 2, 6, 7, 8],
        ]
        assert [row[1:] for row in exported(name, "--between-ticks", "--port", "/A.b")] == [
            [0, 1],
            [0.5, 9],
            [1, 8],
            [2, 7],
        ]

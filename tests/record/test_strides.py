"""A record whose run skipped ticks reads as if the run had visited them all."""

import csv
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import zstandard

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.readings import PortInfo
from luncosim_runtime.control.readers.history import PortHistory
from luncosim_runtime.control.readers.moments import Moments
from luncosim_runtime.record import reader, writer
from luncosim_runtime.record.diff import first_divergence
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.restore_sources import PastRun
from luncosim_runtime.record.series import Ahead, RecordOutline, SeriesRecord
from luncosim_runtime.record.writer import RecordWriter
from luncosim_tui import client
from luncosim_tui.cli import main
from sparse_rows import Data, drawn

PORTS = [PortInfo(f"/A.{name}", "out") for name in ("x", "y", "slow")]
SLOTS = [0, 1, 2]
TICK_S = 0.1


def written(path, data, generator=None):
    """Gives the digest."""
    with closing(RecordWriter(path, PORTS)) as record:
        record.note(tick_s=TICK_S, scene="", twin="", launch=Launch())
        for turn, block in enumerate(data.blocks(generator) if generator else [(data.ticks, data.rows, [])]):
            record.feed(*block)
            if turn % 3:  # some chunks are several blocks
                record.commit()
        return record.digest()


@pytest.fixture(params=range(4))
def pair(request, tmp_path):
    generator = np.random.default_rng(request.param)
    sparse, dense = drawn(generator, len(PORTS))
    written(tmp_path / "sparse", sparse, generator)
    written(tmp_path / "dense", dense, generator)
    with SeriesRecord(tmp_path / "sparse") as a, SeriesRecord(tmp_path / "dense") as b:
        yield generator, (sparse, dense), (a, b)


def test_the_documented_loop_gives_every_tick_in_small_blocks(pair, monkeypatch):
    _, (_, dense), (record, _) = pair
    monkeypatch.setattr(reader, "_FILLED_BYTES", 50 * 8 * len(PORTS))
    blocks = list(record.blocks())
    assert [first + at for first, rows in blocks for at in range(len(rows))] == dense.ticks.tolist()
    assert np.array_equal(np.concatenate([rows for _, rows in blocks]), dense.rows)
    assert max(len(rows) for _, rows in blocks) == 50


def test_seeks_give_the_same_values_ages_and_trends(pair):
    generator, (sparse, _), records = pair
    moments = [Moments(record) for record in records]
    for each, record in zip(moments, records, strict=True):
        each.catch_up(record)
    for tick in [*generator.integers(0, sparse.ticks[-1], 12).tolist(), *sparse.ticks[::5].tolist()]:
        found, wanted = (it.readings(record, tick, SLOTS, 9) for it, record in zip(moments, records, strict=True))
        for slot in SLOTS:
            assert (found[slot].value, found[slot].age) == (wanted[slot].value, wanted[slot].age)
            assert found[slot].history == pytest.approx(wanted[slot].history)


@pytest.mark.parametrize("stride", [1, 10])
def test_live_trends_and_ages_are_the_same(pair, stride):
    generator, both, _ = pair
    found, wanted = histories = PortHistory(len(PORTS), stride), PortHistory(len(PORTS), stride)
    for history, data in zip(histories, both, strict=True):
        for block in data.blocks(generator):
            history.feed(*block)
    assert found.changed_at.tolist() == wanted.changed_at.tolist()
    assert np.array(found.recent(SLOTS, 256)) == pytest.approx(np.array(wanted.recent(SLOTS, 256)))


def test_plots_have_the_same_extremes(pair):
    _, (sparse, _), records = pair
    outlines, stop = (RecordOutline(), RecordOutline()), int(sparse.ticks[-1]) + 1
    for ticks in (range(32, 320, 16), range(0, stop, 48), range(160, stop, 16), range(3, stop, 7), range(500, 560)):
        found, wanted = (it.spans(record, SLOTS, ticks) for it, record in zip(outlines, records, strict=True))
        assert np.array(found) == pytest.approx(np.array(wanted))


def test_a_diff_is_of_the_values_and_not_of_the_visited_ticks(pair, tmp_path):
    generator, (sparse, dense), _ = pair
    inside = int(np.setdiff1d(dense.ticks, sparse.ticks)[400])
    dense.rows[inside:, 1] += 1
    written(tmp_path / "changed", dense, generator)
    written(tmp_path / "short", Data(sparse.ticks[:-1], sparse.rows[:-1], {}))

    def divergence(*names):
        with PastRun(tmp_path / names[0]) as a, PastRun(tmp_path / names[1]) as b:
            return (found := first_divergence(a, b)) and (found.tick, found.name)

    assert divergence("sparse", "dense") is divergence("dense", "sparse") is None
    assert divergence("sparse", "changed") == divergence("changed", "sparse") == (inside, "/A.y")
    assert divergence("dense", "short") == (sparse.ticks[-2] + 1, "of one run")


def test_an_export_has_the_visited_ticks_or_an_interval(pair, tmp_path):
    _, (sparse, dense), _ = pair

    def exported(*options):
        assert main(["export", str(tmp_path / "sparse"), "--out", str(tmp_path / "a.csv"), *options]) == 0
        _, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
        return np.array([[cell or "nan" for cell in row] for row in rows], float)

    samples = client.read(tmp_path / "sparse")
    for options, own, ticks in (
        ((), samples, sparse.ticks),
        (("--every", "1min"), samples.every(60), dense.ticks[::600]),
        (("--every", "10ms"), samples.every(0), dense.ticks),
        (("--every", "0.12"), samples.every(0.12), np.intersect1d(np.rint(dense.ticks * 1.2), dense.ticks).astype(int)),
    ):
        table = np.column_stack((ticks * TICK_S, ticks, dense.rows[ticks]))
        assert np.array_equal(exported(*options), table)
        assert np.array_equal(np.column_stack((own.time, own.ticks, *own.values())), table)
    between, curve = exported("--between-ticks"), sparse.curves[2]
    assert between[~np.isnan(between[:, 2]), 1].tolist() == sparse.ticks.tolist()
    assert between[np.isin(between[:, 1], curve.ticks), 4].tolist() == curve.values.tolist()


def test_a_held_value_reads_back_exactly(tmp_path):
    rows = np.array([[0.1, -0.0, np.inf]] * 2)
    written(tmp_path / "a", Data(np.array([0, 10**12]), rows, {}))
    with Record(tmp_path / "a") as record:
        assert record.row(333_333_333_333).tobytes() == rows[0].tobytes()


def test_the_digest_covers_the_ticks_and_not_the_cuts(tmp_path):
    generator = np.random.default_rng(0)
    data, _ = drawn(generator, len(PORTS))
    first, again = (written(tmp_path / name, data, generator) for name in "ab")
    later = data._replace(ticks=data.ticks + (data.ticks == data.ticks[-1]))
    assert first == again != written(tmp_path / "c", later)


@pytest.mark.parametrize(
    "steps", [[], [1, 4], [1, 3, 3], [1, 0, 9], [2, 4, 4], [1, 20, -11], np.broadcast_to(1, 2**23)]
)
def test_damaged_ticks_are_reported(tmp_path, steps):
    written(path := tmp_path / "a", Data(np.array([0, 4, 9]), np.arange(9.0).reshape(3, 3), {}))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE chunks SET visited = ?", (zstandard.compress(np.array(steps, "<i8").tobytes()),))
    with Record(path) as record, pytest.raises(InputError, match="the record is damaged"):
        record.row(2)


def test_sources_are_packed_up_to_a_size_that_a_reader_checks(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MOST_PACKED_SOURCE_BYTES", 2_050_000)
    sources = {"a": b"a" * 10**6, "empty": b"", "b": b"b" * 10**6, "c": b"c" * 10**5}
    with closing(RecordWriter(path := tmp_path / "a", PORTS)) as record:
        for name, content in sources.items():
            record.add_source(tmp_path / name, content)
        record.commit(wait=True)
    assert 10**5 < path.stat().st_size < 3 * 10**5
    with Record(path) as record:
        assert list(record.source_files()) == [(str(tmp_path / name), it) for name, it in sources.items()]
        monkeypatch.setattr(reader, "MOST_PACKED_SOURCE_BYTES", 1_999_999)
        with pytest.raises(InputError, match="packed sources hold over"):
            list(record.source_files())


def test_a_live_plot_and_a_seek_reach_a_clock_that_rests_inside_a_stride(tmp_path):
    written(path := tmp_path / "a", Data(np.array([0, 39]), np.array([[0.0, 7, 0], [39, 7, 0]]), {}))
    outline, ahead = RecordOutline(), Ahead(69, np.array([9.0, 7, 0]))
    with SeriesRecord(path, ahead) as record:
        assert outline.spans(record, [0], range(0, record.reach(), 32))[0].tolist() == [[0, 15, 9], [31, 39, 14]]
        (moments := Moments(record)).catch_up(record)
        found = moments.readings(record, ahead.tick, [0, 1], 0, ahead.row)
        assert [(it.value, it.age) for it in found.values()] == [(9, 0), (7, 6.9)]
    written(path := tmp_path / "b", Data(np.array([0, 39, 69]), np.array([[0.0, 7, 0], [39, 7, 0], [69, 7, 0]]), {}))
    with SeriesRecord(path, ahead) as record:  # nothing of the guess was kept
        assert outline.spans(record, [0], range(0, record.reach(), 32))[0].tolist() == [[0, 32, 64], [31, 63, 69]]

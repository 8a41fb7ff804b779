import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from luncosim_runtime.record.chunks import pack, pack_ticks
from luncosim_runtime.record.curves import pack_curves
from luncosim_runtime.record.reader import Record


def test_a_plot_is_in_its_limits_unit(verified):
    plots = verified.plots()
    (low,), (cool,) = plots["low"], plots["cool"]
    assert (low.unit, low.relation, low.limit, low.times[-1]) == ("cm", "<=", 500, 2)
    assert (low.lows[0], low.highs[-1]) == pytest.approx((0, 400))
    assert (cool.limit, cool.highs[0]) == pytest.approx((30, 20))


def test_only_a_measure_that_must_keep_to_the_limit_shows_it(verified):
    limits = {name: [plot.limit for plot in plots] for name, plots in verified.plots().items()}
    assert limits["both"] == [9, 9]
    assert limits["sum"] == limits["either"] == limits["idle"] == [None, None]


def test_a_peak_of_one_tick_survives_decimation(verified):
    blip = next(plot for plot in verified.plots(points=5)["both"] if "blip" in plot.label)
    assert blip.highs == [0, 7, 0, 0, 0]


def test_windows_and_the_deciding_moment_are_shown(verified):
    (over,) = verified.plots()["over"]
    assert (over.windows, over.marks) == ([(1, 2)], [(2, "judged")])


def test_integrals_and_durations_grow_to_the_value_that_was_judged(verified):
    observed = {found.result.id: found.result.observed for found in verified.evidence()[1]}
    plots = verified.plots(points=7)
    assert max(plots["path"][0].highs) == observed["path"] == pytest.approx(4)
    assert max(plots["brief"][0].highs) == observed["brief"] == pytest.approx(0.5)
    assert plots["brief"][0].highs[-1] == 0


def test_a_stale_result_has_no_plot(verified):
    model = verified.folder / "model.sysml"
    model.write_text(model.read_text().replace("500 [cm]", "600 [cm]"))
    plots = verified.plots()
    assert plots["over"]
    assert not plots["low"]


@pytest.mark.parametrize(
    "damage",
    ["", "DELETE FROM chunks", "UPDATE chunks SET ticks = 3", "UPDATE meta SET json = '\"x\"' WHERE key = 'digest'"],
)
def test_a_lost_damaged_or_replaced_record_gives_no_plot(verified, damage):
    record = Path(verified.evidence()[1][0].record)
    if damage:
        with closing(sqlite3.connect(record)) as database, database:
            database.execute(damage)
    else:
        record.unlink()
    assert not any(verified.plots().values())
    assert "No plot" in verified.report("html")


def test_strides_do_not_change_a_plot(verified):
    expected, (_, (evidence, *_)) = verified.plots(points=7), verified.evidence()
    with Record(Path(evidence.record)) as record:
        rows = np.concatenate([rows for _, rows in record.blocks()])
        curves = pack_curves(record.curves(0, len(rows)))
    bends = np.flatnonzero((np.abs(np.diff(rows, 2, axis=0)) > 1e-9).any(axis=1)) + 1
    ticks = np.union1d(bends, [0, 1, len(rows) - 1])
    assert len(ticks) < len(rows) / 5
    with closing(sqlite3.connect(evidence.record)) as database, database:
        database.execute("DELETE FROM chunks")
        chunk = len(rows), pack(rows[ticks]), curves, pack_ticks(0, ticks)
        database.execute("INSERT INTO chunks VALUES (0, ?, ?, ?, ?)", chunk)
    for name, plots in verified.plots(points=7).items():
        for found, wanted in zip(plots, expected[name], strict=True):
            assert (found.times, found.windows, found.marks) == (wanted.times, wanted.windows, wanted.marks)
            assert found.lows + found.highs == pytest.approx(wanted.lows + wanted.highs)

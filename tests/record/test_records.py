import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from luncosim_core.diagnostics import InputError
from luncosim_core.launch import Launch
from luncosim_core.readings import Event, PortInfo
from luncosim_runtime.control.jobs.headless import open_run
from luncosim_runtime.record.chunks import pack, unpack
from luncosim_runtime.record.reader import Record
from luncosim_runtime.record.writer import RecordWriter
from luncosim_runtime.run.setup import set_up
from twins import command, prim, program, run, write_twin

BITS = arrays(np.uint64, st.tuples(st.integers(1, 20), st.integers(0, 5)))


def written(path, bits, cuts=(), events=()):
    writer = RecordWriter(path, [PortInfo(f"/P.p{n}", "out") for n in range(bits.shape[1])])
    edges = sorted({0, len(bits), *(cut % len(bits) for cut in cuts)})
    for first, end in pairwise(edges):
        own = [item for item in events if first <= item.tick < end]
        writer.feed(np.arange(first, end), bits[first:end].view(float), own)
        writer.commit()
    with closing(writer):
        return writer.digest()


@given(BITS, st.lists(st.integers(0, 20), max_size=3), st.one_of(st.none(), st.booleans(), st.text(), st.floats(-9, 9)))
def test_every_bit_comes_back_and_the_digest_ignores_chunking(tmp_path_factory, bits, cuts, value):
    folder, events = tmp_path_factory.mktemp("record"), [Event(len(bits) - 1, 0.5, "e", "/P", "info", value)]
    assert written(folder / "a", bits, cuts, events) == written(folder / "b", bits, (), events)
    with Record(folder / "a") as record:
        assert np.array_equal(np.concatenate([rows for _, rows in record.blocks()]).view(np.uint64), bits)
        assert record.events() == events


def test_a_chunk_is_packed_as_the_manual_says():
    count, generator = 300, np.random.default_rng(0)
    waves = 300 + np.sin(np.arange(count)[:, None] * [1e-9, 1e-5, 1e-4, 1e-3, 1e-2, 0.1])
    noise = generator.integers(0, 2**64, (count, 2), np.uint64).view(float)
    rows = np.column_stack((waves, np.full(count, -0.0), np.cos(np.arange(count) / 20), noise))
    packed, ports = pack(rows), rows.shape[1]
    raw = zstandard.decompress(packed)
    forms = raw[8 * ports : 9 * ports]
    words = iter(np.frombuffer(raw[9 * ports :], np.uint8).reshape(8, -1).T.copy().view("<u8").reshape(-1, count))
    for first, form, column in zip(np.frombuffer(raw, "<u8", ports), forms, rows.T, strict=True):
        bits = next(words) if form else np.zeros(count, np.uint64)
        bits = (bits >> 1) ^ -(bits & 1)
        for _ in range(form - 1):
            bits = np.cumsum(bits)
        assert (bits + first).tobytes() == column.tobytes()
    assert len(set(forms)) > 5
    assert unpack(packed, count, ports).tobytes() == rows.tobytes()
    assert unpack(packed, count, ports, [7, 6, 2, 7]).tobytes() == rows[:, [7, 6, 2, 7]].tobytes()
    assert len(pack(waves)) < waves.nbytes / 4


def test_the_digest_covers_every_value_and_every_part_of_an_event(tmp_path):
    fields = [0, 0.0, "e", "/P", "info", 1.0]
    cases = [(np.zeros((3, 2), np.uint64), [Event(*fields)])]
    cases += [(row.reshape(3, 2), [Event(*fields)]) for row in np.eye(6, dtype=np.uint64)]
    for at, other in enumerate([1, 1.0, "f", "/Q", "error", 2.0]):
        cases.append((cases[0][0], [Event(*fields[:at], other, *fields[at + 1 :])]))
    assert len({written(tmp_path / str(n), bits, (), events) for n, (bits, events) in enumerate(cases)}) == 13


@pytest.fixture
def twin(tmp_path):
    script = 'fn on_tick(me) { set(me, "u", sim_tick()); } fn on_stop(me) { set(me, "u", -1); emit("bye"); }'
    return write_twin(tmp_path / "twin", prim("A", "double inputs:u = 0", program("S", "s.rhai")), {"s.rhai": script})


def test_pace_changes_nothing_and_the_record_agrees_with_the_outcome(twin):
    stepped = open_run(set_up(Launch(str(twin), 1)))
    for _ in range(60):
        stepped.advance(1)
        stepped.save()
    outcome = stepped.close()
    assert (outcome.digest, outcome.ports) == (run(twin, 1).digest, {"/A.u": 60})
    with Record(Path(outcome.record)) as record:
        assert record.events() == outcome.events != []
        assert (record.meta["status"], record.meta["digest"]) == ("finished", outcome.digest)


def test_out_gives_one_file_and_replaces_nothing(twin, tmp_path, capsys):
    out = tmp_path / "new/a.lunrec"
    words = "run", twin, "--until", 1, "--out"
    assert command(capsys, *words, out)[1]["record"] == str(out)
    with Record(out):
        assert list(out.parent.iterdir()) == [out]
    before = out.read_bytes()
    assert [command(capsys, *words, place)[0] for place in (out, out.parent, out / "x")] == [2, 2, 2]
    assert out.read_bytes() == before
    (tmp_path / "empty").touch()
    assert command(capsys, *words, tmp_path / "empty")[0] == 0


@pytest.mark.parametrize(
    "damage",
    ["PRAGMA user_version = 99", "PRAGMA application_id = 1", "DROP TABLE ports", "UPDATE chunks SET samples = x'00'"],
)
def test_a_damaged_record_is_refused(twin, damage):
    path = Path(run(twin, 1).record)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(damage)
    with pytest.raises(InputError, match=path.name), Record(path) as record:
        list(record.blocks())

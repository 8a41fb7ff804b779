import math
import random
from array import array
from collections import Counter, defaultdict, deque
from functools import partial

import msgspec
import numpy as np
import pytest

from luncosim_core.readings import Event
from luncosim_runtime.cosim.saving import BadStateError, CannotSaveError, restore, save
from luncosim_runtime.verification.takes import Summary


class Tank:
    SAVED = ("&valves", "levels", "last", "seen", "open", "inner")

    def __init__(self, inner=None):
        self.valves = [object(), math.hypot]
        self.levels = self.last = np.zeros(3)
        self.seen = defaultdict(list)
        self.open = None
        self.inner = inner
        self.total = 0.0

    def restored(self):
        self.total = self.levels.sum() + (self.inner[0].total if self.inner else 0)


def test_arrays_and_collections_are_filled_in_place():
    old, new = Tank([Tank()]), Tank([Tank()])
    old.levels[:], old.last, old.inner[0].levels[0] = (1, 2, 3), np.ones(3), 10
    old.seen["a"].append(1)
    levels, seen, inner = new.levels, new.seen, new.inner[0]
    assert restore(save(old), new) is new
    assert (new.levels is levels, new.seen is seen, new.inner[0] is inner) == (True, True, True)
    assert (levels.tolist(), new.last.tolist(), seen, new.total) == ([1, 2, 3], [1, 1, 1], {"a": [1]}, 16)


def test_a_constant_is_the_new_run_s_own():
    old, new = Tank(), Tank()
    old.open = {old.valves[0]: partial(old.valves[1], 3)}
    restore(save(old), new)
    assert new.open[new.valves[0]](4) == 5


def test_data_comes_back_with_its_types_and_its_sharing():
    shared = [1.5]
    shared.append(shared)
    data = [
        *(None, True, 2**63, -0.0, "é", b"\0", bytearray(b"ab"), array("d", [0.1]), np.float64(2), np.True_),
        *((1, (2,)), {1}, frozenset("a"), Counter("aab"), deque([1], 4), range(1, 9, 2), slice(None, 3)),
        *({(1, "a"): {}}, Event(1, 0.5, "touch", "/A", cause=(0.0, 1.0)), Summary(2, 0.5), np.eye(2, dtype=bool)),
    ]
    *again, first, second = restore(save([*data, shared, shared]))
    assert repr(again) == repr(data)
    assert first is second is first[1]


def test_files_are_renamed_both_ways():
    saved = save({"/here/a.rhai": ("/here/a.rhai", "other")}, {"/here/a.rhai": "/a.rhai"})
    assert restore(saved, None, {"/a.rhai": "/there/a.rhai"}) == {"/there/a.rhai": ("/there/a.rhai", "other")}


@pytest.mark.parametrize("value", [print, lambda: 0, object(), np.array([None]), 2**70, partial(print, 1), Tank])
def test_what_is_no_data_cannot_be_saved(value):
    with pytest.raises(CannotSaveError):
        save([value])


@pytest.mark.parametrize(
    "node",
    [
        ["struct", "subprocess:Popen", []],
        ["named", "luncosim_runtime.cosim.saving:partial", []],
        ["part", "luncosim_runtime.cosim.clock:Clock", [1]],
        ["array", "|O", [1], b"12345678"],
        ["array", "<f8", [10**9], b""],
        ["blob", 10**12],
        ["partial", ["print"]],
        {"a": 1},
    ],
)
def test_saved_state_can_name_only_data(node):
    with pytest.raises(BadStateError):
        restore(msgspec.msgpack.encode(node))


def test_damage_raises_nothing_else():
    old, chance, refused = Tank([Tank()]), random.Random(1), 0
    saved = save(old)
    for _ in range(500):
        damaged = bytearray(saved)
        damaged[chance.randrange(len(saved))] = chance.randrange(256)
        try:
            restore(bytes(damaged), Tank([Tank()]))
        except BadStateError:
            refused += 1
    assert refused > 250

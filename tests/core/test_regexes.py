import gc
import re

import pytest

import luncosim_runtime.control.jobs.headless  # noqa: F401 - it brings the product's own
from luncosim_core import regexes


def test_it_compiles_only_when_used():
    broken, sound = regexes.regex("("), regexes.regex("(a)b", re.IGNORECASE)
    assert (sound.fullmatch("AB")[1], sound.sub(r"\1", "ab ab"), sound.groups) == ("A", "a a", 1)
    with pytest.raises(re.error):
        broken.match("")


def test_each_one_of_the_product_compiles():
    gc.unfreeze()  # a command freezes what it has imported
    found = [it for it in gc.get_objects() if type(it) is regexes._Lazy and it._source[0] != "("]
    assert found
    assert all(it.pattern for it in found)

import gc
import os
import signal

import pytest
from hypothesis import settings

from forked_compiler import forked_compilers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell that starts the tests in the background ignores Ctrl+C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)  # as the command line does
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")  # likewise, and before NumPy is imported

# These start first, so that no long file is left to run alone at the end.
LONGEST = ("missions", "saving", "study", "console", "verdicts")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since the tests of consoles and servers mostly wait."""
    return (yield) + 1


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (*LONGEST, folder := item.path.parent.name).index(folder))
    gc.freeze()  # the tests stay, so no collection need scan them


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    """Keep the tests' caches and records out of the user's own folders."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own  # so that each model is compiled once
    os.environ["XDG_CACHE_HOME"] = str(shared / "cache")
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True, scope="session")
def quick_compilers(private_folders):
    with forked_compilers():
        yield

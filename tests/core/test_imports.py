from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

PACKAGES = "luncosim_tui", "luncosim_core", "luncosim_runtime", "luncosim_sysml"


def test_no_module_imports_itself_by_way_of_others():
    """An import inside a function counts. The contracts in pyproject.toml see only whole folders."""
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=True, cache_dir=None)
    try:
        TopologicalSorter({name: graph.find_modules_directly_imported_by(name) for name in graph.modules}).prepare()
    except CycleError as problem:
        pytest.fail(" imports ".join(reversed(problem.args[1])))

"""The page of limits says what the code does."""

import re
from importlib import import_module
from operator import attrgetter
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
SCALES = {"": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
# A line for each row, in the page's order: a module, then its constants.
CONSTANTS = """
luncosim_core.text MAX_SOURCE_BYTES
luncosim_core.tomlfile MAX_TOML_BYTES
luncosim_core.tomlfile MAX_KEY_PARTS
luncosim_tui.console.settings MAX_CHARACTERS
luncosim_runtime.scene.twin MAX_DEEP_WILDCARDS
luncosim_runtime.scene.twin MAX_WATCH_LISTS MAX_WATCH_GLOBS
luncosim_runtime.verification.nodes MAX_YAML_BYTES
luncosim_runtime.verification.nodes MAX_VALUES MAX_NESTING
luncosim_runtime.scene.read.extent MAX_DEPTH
luncosim_runtime.scene.read.extent MAX_PRIM_SPECS
luncosim_runtime.scene.read.extent MAX_SUBLAYERS
luncosim_runtime.scene.behaviours MAX_DEPTH MAX_NODES
luncosim_runtime.physics.spatial.meshes MOST_FACETS
luncosim_runtime.scene.route_files.places MOST_PLACES
luncosim_runtime.tables.grid MOST_BYTES MOST_CELLS MOST_COLUMNS
luncosim_runtime.tables.workbook _MOST_UNPACKED_BYTES _MOST_CELLS
luncosim_runtime.requirement_files.documents MAX_BYTES MAX_MEMBERS
luncosim_core.units _MAX_LENGTH
luncosim_runtime.scene.fetch MAX_DOWNLOAD_BYTES
luncosim_runtime.scene.archives MAX_UNPACKED_BYTES
luncosim_runtime.scene.archives MAX_MEMBERS MAX_DEPTH
luncosim_runtime.scene.archives _MAX_GROWTH

luncosim_runtime.modelica.sources MAX_NESTING
luncosim_runtime.modelica.compiler MAX_COMPILE_SECONDS
luncosim_runtime.modelica.sources MAX_COMPILE_BYTES
luncosim_runtime.modelica.language.variables MAX_SCALARS
luncosim_runtime.modelica.language.instances MAX_DEPTH
luncosim_runtime.modelica.language.algorithms MAX_PASSES
luncosim_runtime.modelica.language.algorithms MAX_VARYING_PASSES
luncosim_runtime.modelica.language.tensors MAX_ELEMENTS
luncosim_runtime.modelica.language.functions MAX_CALL_DEPTH
luncosim_runtime.modelica.translate.solving MAX_NONLINEAR_LOOP
luncosim_runtime.modelica.refiner MAX_ATTEMPTS
luncosim_runtime.modelica.machine MAX_EVENT_PASSES
luncosim_runtime.fmi.archive MAX_UNPACKED_BYTES
luncosim_runtime.fmi.archive MAX_ENTRIES
luncosim_runtime.fmi.description MAX_ELEMENTS
luncosim_runtime.fmi.host.fmi3 _MOST_ROUNDS
luncosim_runtime.fmi.openmodelica MAX_BUILD_SECONDS
luncosim_runtime.kinds.lockstep MAX_LINE_BYTES
luncosim_runtime.kinds.lockstep MAX_PORTS
luncosim_runtime.physics.engine MOST_SUBSTEP_RATE
luncosim_runtime.physics.spatial.engine _MOST_SPEED

luncosim_runtime.rhai.syntax.lexer MAX_TOKENS
luncosim_runtime.rhai.limits TICK_LIMITS.expression_depth TICK_LIMITS.function_expression_depth
luncosim_runtime.rhai.syntax.expressions MAX_NESTING
luncosim_runtime.rhai.syntax.parser MAX_LOOP_NESTING
luncosim_runtime.rhai.limits TICK_LIMITS.operations
luncosim_runtime.rhai.limits TICK_LIMITS.call_levels
luncosim_runtime.rhai.limits TICK_LIMITS.string_bytes NO_LIMITS.string_bytes
luncosim_runtime.rhai.limits TICK_LIMITS.array_items NO_LIMITS.array_items
luncosim_runtime.policy.nodes MAX_DEPTH MAX_NODES
luncosim_runtime.run.run MAX_TICKS
luncosim_runtime.policy.transcript _MOST_ANSWERS
luncosim_runtime.run.script_trials _MOST_TICKS

luncosim_sysml.tokens MAX_TOKENS
luncosim_sysml.tokens MAX_NESTING
luncosim_sysml.tokens MAX_ERRORS
luncosim_sysml.model MAX_GENERALS
luncosim_sysml.instances MAX_CHAIN
luncosim_sysml.evaluation MAX_STEPS
luncosim_sysml.terms MAX_SIZE MAX_DEPTH
luncosim_sysml.sequences MAX_MEMBERS
luncosim_runtime.verification.clauses MAX_ALTERNATIVES
luncosim_sysml.requirements MAX_NESTING MAX_NESTED
luncosim_runtime.verification.watch MAX_COMBINATIONS MAX_COMBINED_ROWS
luncosim_sysml.api.client MAX_PAGES
luncosim_sysml.api.client MAX_BYTES
luncosim_sysml.api.reader _MAX_DEPTH

luncosim_runtime.record.reader MAX_CHUNK_BYTES
luncosim_runtime.run.saved_state MOST_STATE_BYTES
luncosim_runtime.record.restore_sources MAX_PATH_DEPTH
luncosim_runtime.study.studyfile MAX_RUNS
luncosim_runtime.study.studyfile MAX_WORST_RUNS
luncosim_runtime.study.studyfile MAX_FITTED
luncosim_runtime.study.fit MAX_FITTED_VALUES
luncosim_runtime.study.bundle MAX_BYTES
luncosim_runtime.study.bundle MAX_ENTRIES
luncosim_runtime.study.cluster MAX_LOSSES
luncosim_runtime.study.cluster MAX_WAIT_SECONDS

luncosim_core.client MAX_REQUEST_BYTES
luncosim_runtime.control.server.http_api MOST_STREAMS _MOST_SUBSCRIPTIONS
luncosim_runtime.control.server.http_api MOST_CONNECTIONS
luncosim_runtime.control.server.http_api _STALLED_S
luncosim_runtime.control.server.event_stream _MOST_PREFIXES
luncosim_runtime.control.server.seats MOST_SEATS
luncosim_runtime.control.server.connections _MOST_WITH_GUESTS
luncosim_runtime.control.server.command_log BURST_LINES
luncosim_core.commands MAX_RATE
luncosim_core.commands.plots MOST_PLOTTED MOST_COLUMNS
luncosim_core.commands.alarms LONGEST_SHELF_S
"""


def test_each_figure_is_its_constant():
    tables = re.findall(r"\| At most \|.*\n.*\n((?:\|.*\n)+)", PAGE.read_text(encoding="utf-8"))
    rows = [row.split(" | ") for row in "".join(tables).splitlines()]
    for (what, figures, _), line in zip(rows, filter(None, CONSTANTS.splitlines()), strict=True):
        module, *names = line.split()
        found = re.findall(r"([\d,]+) ?([KMG]iB)?", figures)
        stated = [int(digits.replace(",", "")) * SCALES[unit] for digits, unit in found]
        assert stated == [attrgetter(name)(import_module(module)) for name in names], what

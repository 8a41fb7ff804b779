"""A Twin's Python programs: classes, and LunCoSim's scripts."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from math import isclose
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import FaultError, InputError, error
from luncosim_runtime.cosim.listing import Listing, listing_of
from luncosim_runtime.kinds.dead_values import UNEXERCISED
from luncosim_runtime.kinds.declared import check_units, valued_outputs
from luncosim_runtime.kinds.environment import ENVIRONMENT, check_environment, environment_of
from luncosim_runtime.kinds.kind import Definition, Host, Instance, Kind, Loader, Request, build_each, load_each
from luncosim_runtime.kinds.repeated import Repeated
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.python.code import Code, Declared, Job
from luncosim_runtime.scene.mission import ProgramPrim
from luncosim_runtime.scene.program_forms import CLASS, FILES, TIMEOUT
from luncosim_runtime.scene.recent import Recent, stamp

if TYPE_CHECKING:
    from luncosim_runtime.python.apart import Apart
    from luncosim_runtime.python.within import Within

ISOLATED = "lunco:program:isolated"
_DESCRIBED = Recent[Sequence[Declared]](64)  # a study would otherwise load it twice for each run


class _Loaded(Struct, frozen=True):
    code: Code
    runs_apart: bool
    uses_numpy: bool
    listing: Listing


def _stepper(
    program: ProgramPrim, loaded: _Loaded, job: Job, say: Callable[[str], None], sought: Callable[[str], None]
) -> "Apart | Within":
    from luncosim_runtime.python.apart import Apart  # late, as most scenes have no Python
    from luncosim_runtime.python.within import Within

    job = replace(job, listing=loaded.listing, environment=environment_of(program))
    return Apart(job, say, sought, program.files, program.origin.locate()) if loaded.runs_apart else Within(job, say)


def _describe(program: ProgramPrim, loaded: _Loaded) -> Sequence[Declared]:
    job = Job(loaded.code, program.path, program.timeout_s)
    try:
        with closing(_stepper(program, loaded, job, lambda _line: None, lambda _pattern: None)) as stepper:
            return stepper.describe()
    except FaultError as fault:
        raise InputError(error(fault.kind, fault.message, fault.at)) from None


def _define(request: Request, loader: Loader) -> Definition[_Loaded]:
    from luncosim_runtime.python.gathering import gather
    from luncosim_runtime.python.modules import tree_of
    from luncosim_runtime.python.scripts import is_script, script_ports
    from luncosim_runtime.python.slips import slips_in

    program = request.program
    found = gather(program.file, loader.assets)
    code, tree = Code("class", found.modules, program.class_name), tree_of(found.modules[0])
    if not program.class_name and is_script(tree):
        inputs = [port.address.name for port in request.ports if port.address.direction == "in"]
        outputs = {
            it.address.name: it.value for it in request.ports if it.address.direction == "out" and not it.sources
        }
        code = replace(code, form="script", ports=script_ports(tree, str(program.file), inputs, outputs))
    if slips := slips_in(found.modules):
        raise InputError(*slips)
    files = tuple(Path(module.file) for module in found.modules if module.file)
    listing = listing_of(program.file, (*files, *program.files), (loader.assets.twin.root, *loader.assets.libraries))
    runs_apart = bool(dict(program.settings)[ISOLATED]) or not found.is_plain
    check_environment(request, loader, (it.source for it in found.modules if runs_apart))
    loaded = _Loaded(code, runs_apart, "numpy" in found.packages, listing)
    ports = _DESCRIBED.get((loaded, program.settings, *map(stamp, program.files)), partial(_describe, program, loaded))
    _check_starts(request, ports)
    variables = {it.name: Variable(it.name, it.role, it.unit, it.default, it.at) for it in ports}
    check_units(request, variables.values())
    return Definition(
        program.class_name or program.file.name,
        variables,
        files,
        loaded,
        found.packages,
        {it.name: "stepwise" for it in ports if it.discrete},
        unused=frozenset(it.name for it in ports if it.is_unused),
    )


def _check_starts(request: Request, ports: Sequence[Declared]) -> None:
    starts = {it.name: it.start for it in ports if it.start is not None}
    for port in valued_outputs(request):
        if port.value and not isclose(starts.get(name := port.address.name, port.value), port.value, rel_tol=1e-6):
            message = f"this value does not start the State {name}; remove it, and set that from a Parameter in start"
            raise InputError(error("python", message, port.origin.locate()))


class _Printing(Repeated):
    """What it printed while the ports settled is shown once, for the start that counts."""

    _stepper: "Apart | Within"

    def start(self) -> None:
        self._stepper.say_printed()
        super().start()


def _build(instance: Instance[_Loaded], host: Host) -> Repeated:
    program, loaded, world = instance.program, instance.definition.code, host.world
    job = Job(loaded.code, program.path, program.timeout_s, dict(instance.parameters), world.seed, loaded.uses_numpy)
    sought = partial(host.sought, program.file)
    stepper = _stepper(program, loaded, job, lambda line: world.say(line, program.path, "info"), sought)
    host.outside(stepper.seen)

    def build_other(other: Instance[_Loaded]) -> "Apart | Within":
        its = replace(job, parameters=dict(other.parameters))
        return _stepper(other.program, loaded, its, lambda _line: None, lambda _pattern: None)

    built = _Printing(stepper, instance, host, sees_clock=loaded.runs_apart)
    built.try_other_values(build_other, {})
    return built


PYTHON = Kind(
    name="python",
    suffixes=(".py",),
    shared=frozenset({CLASS, TIMEOUT, FILES}),
    settings={ISOLATED: False, ENVIRONMENT: "", UNEXERCISED: ""},
    needs_trust="is a Python program, which runs with your rights",
    load=load_each(_define),
    build=build_each(_build),
)

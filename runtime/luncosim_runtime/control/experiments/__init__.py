"""Runs a Modelica model with no scene of its own, as the values of a generated one (`scene/experiments.py`).

targets    which file and class a target names
settings   the annotation and `--set`, as the scene's values
"""

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_core.launch import Launch, seconds_of
from luncosim_core.readings import Description, ExperimentInfo
from luncosim_runtime.control.experiments.settings import Settings
from luncosim_runtime.control.experiments.targets import choose_model
from luncosim_runtime.modelica import CompiledModel, ModelSource, compile_models
from luncosim_runtime.run.description import describe
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Plans, Progress, Setup, quietly, scenes_of, set_up, set_up_cases
from luncosim_runtime.scene.experiments import CLASS, PRIM, is_experiment
from luncosim_runtime.scene.twin import twin_around
from luncosim_runtime.verification.plan import load_plan

UNSET_INPUT = "unconnected-input"


class _Experiment(Setup, frozen=True):
    title: str

    @property
    def name(self) -> str:
        """The class's, as its file may be a package.mo."""
        return self.title


def set_up_target(launch: Launch, progress: Progress = quietly, plans: Plans | None = None) -> Setup:
    """For a scene or a model, as the user names it."""
    if not is_experiment(launch):
        return set_up(launch, progress, plans)
    if launch.variants:
        raise InputError(error("bad-option", "a model has no variants; name a scene", Location("--variant")))
    file, class_name, libraries = choose_model(launch)
    twin = twin_around(file)
    launch = replace(launch, target=str(file), model="", libraries=libraries)
    scenes = scenes_of(twin, launch)

    def compiled(modification: str) -> CompiledModel:
        source = ModelSource(
            file, scenes.assets.modelica_roots(), class_name, modification=modification, twin=twin.root
        )
        if isinstance(model := compile_models([source], progress, scenes.finder)[source], InputError):
            raise model
        return model

    settings = Settings(launch.values, seconds_of(launch.until, None), compiled)
    scene = replace(launch, values={CLASS: class_name} | settings.values, until=settings.length_s)
    setup = set_up_cases(scene, twin, file, load_plan(twin.root, [], []), [], progress, scenes)
    told = [settings.as_typed(item) for item in setup.diagnostics if item.code != UNSET_INPUT]
    fields = {name: getattr(setup, name) for name in Setup.__struct_fields__}
    fields |= {"what_if": bool(launch.values), "diagnostics": [*settings.warnings, *told, *_unset_inputs(setup)]}
    return _Experiment(**fields, title=class_name.rpartition(".")[2])


def _unset_inputs(setup: Setup) -> list[Diagnostic]:
    given = {port.address.name for port in setup.assembly.mission.ports}
    return [
        error(UNSET_INPUT, f"the input {it.name} has no value; pass --set {it.name}=VALUE", it.location)
        for placed in setup.assembly.models
        for it in placed.model.definition.variables.values()
        if it.role == "input" and it.default is None and it.name not in given
    ]


def experiment_of(setup: Setup) -> ExperimentInfo | None:
    """None for a scene. It shows the model's outputs, else its states, else whatever it computes."""
    assembly = setup.assembly
    if assembly.mission.scene.suffix != ".mo" or not assembly.models:
        return None
    model: CompiledModel = assembly.models[0].model.definition.code
    computed = {name: it for name, it in model.variables.items() if it.role in ("output", "local")}
    outputs = [name for name, it in computed.items() if it.role == "output"]
    # Each part of a diagram has outputs, which are not the whole's.
    own = [name for name in outputs if "." not in name]
    states = [it.name for it in model.program.states if it.name in computed]
    shown = {f"{PRIM}.{name}": computed[name].unit for name in own or states or outputs or computed}
    return ExperimentInfo(model.name, model.program.experiment.start or 0.0, shown)


def described(setup: Setup) -> Description:
    return replace(describe(setup), experiment=experiment_of(setup))


def noted(run: Run) -> Run:
    """So that whatever reads its record knows the model's time."""
    if experiment := experiment_of(run.setup):
        run.record.note(experiment=experiment)
    return run

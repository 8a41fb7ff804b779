"""Converts MJCF robots with mujoco-usd-converter, and compares each joint's motion here with MuJoCo's own.

Every actuator is held at the same command. An error is the largest gap, as a share of that joint's travel.
MuJoCo runs the original, and then the model as the USD has it, at a step that is short enough not to matter.
"""

import argparse
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np
from pxr import Sdf, Usd

from luncosim_core.diagnostics import FaultError, InputError
from luncosim_core.launch import Launch
from luncosim_runtime.control.jobs.headless import run_scene
from luncosim_runtime.record.reader import Record

PORTS = {"PhysicsRevoluteJoint": "angle", "PhysicsPrismaticJoint": "displacement"}
LEAST_TRAVEL = 0.01  # in radians or metres, for a joint that hardly moves
TICK_S, FINE_STEP_S = 1 / 60, 1e-4


def ours(converted: Path, command: float, seconds: float) -> dict[str, np.ndarray]:
    scene = Usd.Stage.CreateNew(str(converted.with_name("commanded.usda")))
    scene.GetRootLayer().subLayerPaths.append(converted.name)
    for key in ("upAxis", "metersPerUnit"):
        scene.SetMetadata(key, Usd.Stage.Open(str(converted)).GetMetadata(key))
    ports = {}
    for prim in scene.Traverse():
        if prim.GetTypeName() == "MjcActuator":
            prim.CreateAttribute("inputs:ctrl", Sdf.ValueTypeNames.Double).Set(command)
        elif port := PORTS.get(prim.GetTypeName()):
            ports[f"{prim.GetPath()}.{port}"] = prim.GetDisplayName() or prim.GetName()
    scene.GetRootLayer().Save()
    outcome = run_scene(Launch(scene.GetRootLayer().realPath, seconds))
    if outcome.status != "finished":
        raise InputError(*outcome.diagnostics)
    with Record(Path(outcome.record)) as record:
        rows = np.concatenate([block for _, block in record.blocks()])
        return {ports[port.name]: rows[:, slot] for slot, port in enumerate(record.ports) if port.name in ports}


def as_converted(file: Path) -> mujoco.MjModel:
    """The converter keeps only whether a shape collides at all."""
    spec = mujoco.MjSpec.from_file(str(file))
    for geom in spec.geoms:
        geom.contype = geom.conaffinity = int(bool(geom.contype or geom.conaffinity))
    model = spec.compile()
    for solref in (model.geom_solref, model.jnt_solref, model.dof_solref):  # as the model's own step would hold them
        solref[:, 0] = np.where(solref[:, 0] > 0, np.maximum(solref[:, 0], 2 * model.opt.timestep), solref[:, 0])
    model.opt.timestep = FINE_STEP_S
    return model


def worst_error(model: mujoco.MjModel, joints: dict[str, np.ndarray], command: float, seconds: float) -> float:
    data = mujoco.MjData(model)
    data.ctrl[:] = command
    times, positions = [0.0], [data.qpos.copy()]
    while data.time < seconds:
        mujoco.mj_step(model, data)
        times.append(data.time)
        positions.append(data.qpos.copy())
    errors = []
    for name, values in joints.items():
        theirs = np.array(positions)[:, model.joint(name).qposadr[0]]
        theirs = np.interp(np.arange(len(values)) * TICK_S, times, theirs)
        errors.append(np.abs(values - theirs).max() / max(np.ptp(theirs), LEAST_TRAVEL))
    return max(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="MJCF files")
    parser.add_argument("--converter", default="mujoco_usd_converter", help="the converter's command")
    parser.add_argument("--command", type=float, default=0.05)
    parser.add_argument("--until", type=float, default=2)
    options = parser.parse_args()
    print("| Robot | Joints | Error against the original | As converted, at 0.1 ms |\n|---|---|---|---|")
    for file in options.files:
        with TemporaryDirectory() as folder:
            os.environ["XDG_STATE_HOME"] = folder
            subprocess.run([options.converter, file, folder], check=True, capture_output=True)
            try:
                joints = ours(next(Path(folder).glob("*.usda")), options.command, options.until)
            except (InputError, FaultError) as refusal:
                print(f"| {file.stem} | {str(refusal).splitlines()[0].partition(': ')[2]} | | |", flush=True)
                continue
        models = mujoco.MjModel.from_xml_path(str(file)), as_converted(file)
        errors = (worst_error(model, joints, options.command, options.until) for model in models)
        print(f"| {file.stem} | {len(joints)} | {' | '.join(f'{error:.2%}' for error in errors)} |", flush=True)


if __name__ == "__main__":
    main()

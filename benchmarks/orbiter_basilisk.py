"""The orbiter of `orbiter_twin` in Basilisk. `orbiter.py` runs this with Basilisk's Python: GIVEN.json RESULT.npz.

Its inertial axes are the scene's at time zero, about the Moon's centre.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np


def stay_offline(event: str, _arguments: object) -> None:
    if event.startswith("socket.") and event != "socket.gethostname":
        raise OSError("this benchmark uses no network")


# Basilisk's data fetcher asks a public host for its version when it is imported, and downloads kernels. None is needed.
sys.modules["Basilisk.utilities.supportDataTools.dataFetcher"] = None  # type: ignore[assignment]
sys.addaudithook(stay_offline)

from Basilisk.architecture import astroConstants, messaging  # noqa: E402
from Basilisk.fswAlgorithms import attTrackingError, hillPoint, mrpPD, rwMotorTorque  # noqa: E402
from Basilisk.simulation import (  # noqa: E402
    GravityGradientEffector,
    ReactionWheelPower,
    eclipse,
    gravityEffector,
    reactionWheelStateEffector,
    simpleBattery,
    simpleNav,
    simplePowerSink,
    simpleSolarPanel,
    spacecraft,
)
from Basilisk.utilities import SimulationBaseClass, simIncludeRW  # noqa: E402

SECOND = 10**9
WHEEL_INERTIA, CAPACITY_J = 0.08, 40 * 28 * 3600.0


def planet(name: str, position: list[float]) -> Any:
    return messaging.SpicePlanetStateMsgPayload(PlanetName=name, PositionVector=position, J20002Pfix=np.eye(3).tolist())


def main(given: dict[str, Any], result: str) -> None:
    simulation = SimulationBaseClass.SimBaseClass()
    simulation.CreateNewProcess("all").addTask(simulation.CreateNewTask("tick", SECOND))

    craft, moon = spacecraft.Spacecraft(), gravityEffector.GravBodyData()
    moon.planetName, moon.mu, moon.radEquator, moon.isCentralBody = "moon", given["gm"], given["radius"], True
    craft.gravField.gravBodies = spacecraft.GravBodyVector([moon])
    hub = craft.hub
    # Here the hub's inertia includes that of the wheels about their axles.
    hub.mHub, hub.IHubPntBc_B = 400.0, (np.diag([120.0, 90.0, 150.0]) + WHEEL_INERTIA * np.eye(3)).tolist()
    hub.r_CN_NInit, hub.v_CN_NInit = given["position"], given["velocity"]
    hub.sigma_BNInit, hub.omega_BN_BInit = given["attitude"], given["rate"]
    gradient = GravityGradientEffector.GravityGradientEffector()
    gradient.addPlanetName("moon")
    craft.addDynamicEffector(gradient)
    factory, wheels = simIncludeRW.rwFactory(), reactionWheelStateEffector.ReactionWheelStateEffector()
    for axis, rate in zip(np.eye(3).tolist(), given["rate"], strict=True):
        factory.create("custom", axis, Js=WHEEL_INERTIA, u_max=0.2, Omega_max=5700.0, Omega=-rate * 30 / np.pi)
    factory.addToSpacecraft("wheels", wheels, craft)

    navigation, nadir, tracking = simpleNav.SimpleNav(), hillPoint.hillPoint(), attTrackingError.attTrackingError()
    navigation.scStateInMsg.subscribeTo(craft.scStateOutMsg)
    nadir.transNavInMsg.subscribeTo(navigation.transOutMsg)
    tracking.sigma_R0R = [0.5**0.5, 0.5**0.5, 0.0]  # X along the track and Y up, from Hill's X up and Y along it
    tracking.attRefInMsg.subscribeTo(nadir.attRefOutMsg)
    tracking.attNavInMsg.subscribeTo(navigation.attOutMsg)
    law, motors = mrpPD.mrpPD(), rwMotorTorque.rwMotorTorque()
    law.K, law.P = 4 * 0.25, 8.0
    no_feedforward = messaging.VehicleConfigMsg().write(messaging.VehicleConfigMsgPayload())
    law.vehConfigInMsg.subscribeTo(no_feedforward)
    law.guidInMsg.subscribeTo(tracking.attGuidOutMsg)
    motors.controlAxes_B, layout = np.eye(3).ravel().tolist(), factory.getConfigMessage()
    motors.rwParamsInMsg.subscribeTo(layout)
    motors.vehControlInMsg.subscribeTo(law.cmdTorqueOutMsg)
    wheels.rwMotorCmdInMsg.subscribeTo(motors.rwMotorTorqueOutMsg)

    sun, centre = messaging.SpicePlanetStateMsg(), messaging.SpicePlanetStateMsg().write(planet("moon", [0.0] * 3))
    shadow, panel, avionics = eclipse.Eclipse(), simpleSolarPanel.SimpleSolarPanel(), simplePowerSink.SimplePowerSink()
    shadow.addSpacecraftToModel(craft.scStateOutMsg)
    shadow.addPlanetToModel(centre)
    for reader in (shadow, panel):
        reader.sunInMsg.subscribeTo(sun)
    panel.stateInMsg.subscribeTo(craft.scStateOutMsg)
    panel.sunEclipseInMsg.subscribeTo(shadow.eclipseOutMsgs[0])
    panel.setPanelParameters([0.0, 1.0, 0.0], 1.2, 0.28 * 1361 / astroConstants.SOLAR_FLUX_EARTH)
    avionics.nodePowerOut = -120.0
    drives = [ReactionWheelPower.ReactionWheelPower() for _ in range(3)]
    for drive, wheel in zip(drives, wheels.rwOutMsgs, strict=True):
        drive.basePowerNeed, drive.elecToMechEfficiency, drive.mechToElecEfficiency = 5.0, 0.8, 0.0
        drive.rwStateInMsg.subscribeTo(wheel)
    battery = simpleBattery.SimpleBattery()
    battery.storageCapacity, battery.storedCharge_Init = CAPACITY_J, 0.6 * CAPACITY_J
    for node in (panel, avionics, *drives):
        battery.addPowerNodeToModel(node.nodePowerOutMsg)

    kept = (
        craft.scStateOutMsg,
        tracking.attGuidOutMsg,
        wheels.rwSpeedOutMsg,
        shadow.eclipseOutMsgs[0],
        battery.batPowerOutMsg,
    )
    states, errors, speeds, light, stored = logs = [message.recorder() for message in kept]
    # The wheels take the command of the step before, as a wire's reader does.
    flying = craft, gradient, wheels, navigation, nadir, tracking, law, motors
    for model in (*flying, shadow, panel, avionics, *drives, battery, *logs):
        simulation.AddModelToTask("tick", model)

    sun.write(planet("sun", given["suns"][0][1]))
    simulation.InitializeSimulation()
    began = time.process_time()
    for until, place in given["suns"]:
        sun.write(planet("sun", place))
        simulation.ConfigureStopTime(until * SECOND)
        simulation.ExecuteSimulation()
    stepping_s = time.process_time() - began
    np.savez(
        result,
        stepping_s=stepping_s,
        whole_s=time.process_time(),
        position=states.r_BN_N,
        error=4 * np.arctan(np.linalg.norm(errors.sigma_BR, axis=1)),
        speeds=speeds.wheelSpeeds[:, :3] + states.omega_BN_B,
        light=light.illuminationFactor,
        charge=stored.storageLevel / CAPACITY_J,
    )


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), sys.argv[2])

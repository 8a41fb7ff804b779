"""Each part of the shipped library, in a network, against a closed form."""

import math

import msgspec
import numpy as np
import pytest

from networks.rigs import member, network, on
from twins import MODELS, command, line_of, program, run, samples, wire, write_twin

SIGMA = 5.670374419e-8
BATTERY = member("Battery", "Electrical/Battery", "float inputs:capacity = 1", "token connectors:p")
BUS = on("p", "Battery")
INSULATED = "token connectors:port.connect = None"


def test_a_battery_discharges_through_a_resistor_exponentially(tmp_path):
    lamp = member("Lamp", "Electrical/Resistor", "float inputs:resistance = 9.85", BUS)
    ports = run(network(tmp_path, BATTERY, lamp, tick=1), 600).ports
    open_circuit = (24 + 8 * 0.8) * math.exp(-8 * 600 / (10 * 3600))
    assert ports["/Net/Battery.charge"] == pytest.approx((open_circuit - 24) / 8, rel=1e-6)
    assert ports["/Net/Lamp.power"] == pytest.approx((open_circuit / 10) ** 2 * 9.85, rel=1e-6)


def test_a_constant_power_load_finds_the_upper_voltage(tmp_path):
    load = member("Load", "Electrical/Load", "float inputs:rated_power = 1000", BUS)
    voltage = run(network(tmp_path, BATTERY, load), 0).ports["/Net/Battery.voltage"]
    assert voltage == pytest.approx((30.4 + math.sqrt(30.4**2 - 4 * 0.15 * 1000)) / 2)


def test_a_solar_array_fills_the_battery_and_no_more(tmp_path):
    panel = member("Panel", "Electrical/SolarArray", "float inputs:illumination = 0.5", BUS)
    ports = samples(run(network(tmp_path, BATTERY, panel, tick=10), 3000))
    assert ports["/Net/Battery.power"] == pytest.approx(-0.25 * 0.28 * 1361 * 0.5)
    assert 0.9999 < ports["/Net/Battery.charge"].max() <= 1 + 1e-9


def test_a_flat_battery_is_a_fault(tmp_path):
    outcome = run(network(tmp_path, BATTERY, member("Load", "Electrical/Load", BUS), tick=60), 10_000)
    assert outcome.sim_time == pytest.approx(0.8 * 27.2 * 3600 / 10, abs=120)
    assert "the battery is flat" in outcome.diagnostics[-1].message


def test_a_radiator_cools_a_mass_by_the_fourth_power(tmp_path):
    box = member("Box", "Thermal/ThermalMass", "token connectors:port")
    radiator = member("Fin", "Thermal/Radiator", "float inputs:sink_temperature = 0", on("port", "Box"))
    ports = run(network(tmp_path, box, radiator, tick=600), 36_000).ports
    expected = (293.15**-3 + 3 * 0.85 * SIGMA * 0.1 * 36_000 / 1000) ** (-1 / 3)
    assert ports["/Net/Box.temperature"] == pytest.approx(expected, rel=1e-5)


def test_two_masses_even_out_through_a_conductor(tmp_path):
    hot = member("Hot", "Thermal/ThermalMass", "float inputs:initial_temperature = 393.15", on("port", "Strap", "a"))
    cold = member("Cold", "Thermal/ThermalMass", on("port", "Strap", "b"))
    ports = run(network(tmp_path, hot, cold, member("Strap", "Thermal/Conductor"), tick=50), 500).ports
    assert ports["/Net/Hot.temperature"] == pytest.approx(343.15 + 50 / math.e)
    assert ports["/Net/Cold.temperature"] == pytest.approx(343.15 - 50 / math.e)


def test_a_heater_holds_its_band_between_ticks(tmp_path):
    parts = [
        member("Battery", "Electrical/Battery", "token connectors:p"),
        member("Heater", "Electrical/Heater", "float inputs:temperature.connect = </Net/Box.outputs:temperature>", BUS),
        member("Box", "Thermal/ThermalMass", "float inputs:initial_temperature = 275", "token connectors:port"),
        member(
            "Mat", "Thermal/HeatSource", "float inputs:heat.connect = </Net/Heater.outputs:power>", on("port", "Box")
        ),
        member("Leak", "Thermal/HeatSource", "float inputs:heat = -10", on("port", "Box")),
    ]
    ports = samples(run(network(tmp_path, *parts, tick=60), 6000))
    # It falls and rises at 0.01 K/s, so it is a triangle wave that first turns at 185 s.
    expected = 273.15 + 0.01 * np.abs((ports["time"] - 185 + 500) % 1000 - 500)
    assert ports["/Net/Box.temperature"] == pytest.approx(expected, abs=1e-5)


def test_a_pid_in_a_network_closes_its_loop_with_no_delay(tmp_path):
    gains = "float inputs:kp = 2000", "float inputs:ki = 1000", "float inputs:setpoint = 294.15"
    pid = member("Pid", "Control/PID", *gains, "float inputs:measured.connect = </Net/Box.outputs:temperature>")
    box = member("Box", "Thermal/ThermalMass", "float inputs:heat.connect = </Net/Pid.outputs:command>", INSULATED)
    ports = samples(run(network(tmp_path, pid, box, tick=0.5), 8))
    time = ports["time"]  # critically damped at 1 rad/s
    assert ports["/Net/Box.temperature"] == pytest.approx(294.15 - (1 - time) * np.exp(-time), abs=1e-3)


def test_a_limited_pid_does_not_wind_up(tmp_path):
    gains = "float inputs:kp = 2000", "float inputs:ki = 1000", "float inputs:most = 100", "float inputs:setpoint = 300"
    pid = member("Pid", "Control/PID", *gains, "float inputs:measured.connect = </Net/Box.outputs:temperature>")
    box = member("Box", "Thermal/ThermalMass", "float inputs:heat.connect = </Net/Pid.outputs:command>", INSULATED)
    temperature = samples(run(network(tmp_path, pid, box, tick=0.5), 100))["/Net/Box.temperature"]
    assert temperature[100] == pytest.approx(293.15 + 5, abs=1e-3)
    assert 300 <= temperature.max() < 300.1


@pytest.mark.parametrize(("keyed", "sent", "lost"), [(1, 2.56e6, 1.44e6), (0, 0, 4e6)])
def test_data_is_stored_sent_or_lost(tmp_path, keyed, sent, lost):
    radio = member("Radio", "Data/Radio", f"float inputs:keyed = {keyed}", "float inputs:link = 1", BUS)
    feeds = "float inputs:incoming = 5e5", "float inputs:downlink.connect = </Net/Radio.outputs:rate>"
    store = member("Store", "Data/DataStore", "float inputs:capacity = 1e6", *feeds)
    ports = run(network(tmp_path, BATTERY, radio, store), 10).ports
    found = [ports[f"/Net/Store.{name}"] for name in ("stored", "sent", "lost")]
    assert found == pytest.approx([1e6, sent, lost], abs=20)
    assert ports["/Net/Battery.power"] == pytest.approx(3 + 15 * keyed)


@pytest.mark.parametrize(
    ("part", "lines", "complaint"),
    [
        ("SolarArray", ["illumination = 30"], "illumination is 30"),
        ("SolarArray", ["illumination = 1", "efficiency = 28"], "efficiency is 28"),
        ("SolarArray", [], "illumination has no wire"),
        ("Load", ["rated_power = -200"], "rated_power is -200"),
        ("Load", ["enabled = -1"], "enabled is -1"),
    ],
)
def test_a_value_that_no_part_could_have_stops_the_run(tmp_path, capsys, part, lines, complaint):
    wrong = member("Part", f"Electrical/{part}", *(f"float inputs:{line}" for line in lines), BUS)
    code, report = command(capsys, "run", network(tmp_path, BATTERY, wrong), "--until", 1)
    assert code and complaint in report["diagnostics"][-1]["message"]


def test_an_input_of_any_model_faults_when_it_leaves_its_bounds(tmp_path):
    model = "model Valve\n  input Real u(max = 1);\n  output Real y;\nequation\n  y = u;\nend Valve;"
    scene = program("Ramp", "Ramp.mo") + program("Valve", "Valve.mo", wire("inputs:u", "/Ramp.outputs:y"))
    outcome = run(write_twin(tmp_path, scene, {**MODELS, "Valve.mo": model}), 2)
    assert (outcome.status, line_of(msgspec.to_builtins(outcome.diagnostics[-1]))) == (
        "fault",
        wire("inputs:u", "/Ramp.outputs:y"),
    )
    assert 1 < outcome.sim_time < 1.1

within Lunar.Electrical;
model WheelMotor "Geared DC motor under PI speed control, turning a wheel against rolling resistance"
  extends GearedMotor;
  parameter Real gear_efficiency(unit = "1", min = 0, max = 1) = 0.6;
  parameter Real max_torque(unit = "N.m", min = 0) = 20 "At the wheel";
  parameter Real speed_gain(unit = "N.m.s/rad", min = 0) = 12;
  parameter Real integral_time(unit = "s", min = 0) = 0.8;
  parameter Real wheel_radius(unit = "m", min = 0) = 0.2;
  parameter Real rolling_resistance(unit = "1", min = 0, max = 1) = 0.15;
  parameter Real creep_speed(unit = "rad/s", min = 0) = 0.5 "Rolling resistance builds up over this speed";
  input Real speed_demand(unit = "rad/s");
  input Real speed(unit = "rad/s");
  input Real wheel_load(unit = "N");
  output Real drive_torque(unit = "N.m") "Between the chassis and the wheel";
  output Real wheel_torque(unit = "N.m") "What is left after rolling resistance";
  output Real current(unit = "A");
  output Real heat(unit = "W") "In the winding";
protected
  Real held_torque(unit = "N.m", start = 0, fixed = true);
  parameter Real volts_per_spin(unit = "V.s/rad") = torque_constant * gear_ratio;
  parameter Real torque_per_volt(unit = "N.m/V") = volts_per_spin * gear_efficiency / max(resistance, 1e-6);
equation
  // Only what its own speed leaves of the bus voltage drives current through the winding.
  drive_torque = min(
    min(max_torque, torque_per_volt * max(0, p.v - max(0, volts_per_spin * speed))),
    max(-min(max_torque, torque_per_volt * max(0, p.v + min(0, volts_per_spin * speed))),
      speed_gain * (speed_demand - speed) + held_torque));
  // The integral term follows the limited torque, so it cannot wind up.
  der(held_torque) = (drive_torque - held_torque) / integral_time;
  wheel_torque = drive_torque - rolling_resistance * wheel_load * wheel_radius * tanh(speed / creep_speed);
  winding_current = drive_torque / (gear_ratio * gear_efficiency * torque_constant);
  axle_speed = speed;
  current = winding_current;
  heat = winding_heat;
end WheelMotor;

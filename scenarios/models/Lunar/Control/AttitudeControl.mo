within Lunar.Control;
model AttitudeControl "Holds a tilt with a pair of thrusters, pulsed fast enough to act as a smooth torque"
  parameter Real stiffness(unit = "N.m/rad", min = 0) = 1200;
  parameter Real damping(unit = "N.m.s/rad", min = 0) = 1500;
  parameter Real max_torque(unit = "N.m", min = 0) = 160;
  parameter Real arm(unit = "m", min = 0) = 1 "From the centre to each thruster";
  parameter Real exhaust_speed(unit = "m/s", min = 0) = 2750;
  input Real enabled(unit = "1", min = 0, max = 1) = 1;
  input Real feed(unit = "1", min = 0, max = 1) = 1 "The share of full flow that the tank can supply";
  input Real tilt_demand(unit = "rad", min = -3.1416, max = 3.1416);
  input Real tilt(unit = "rad");
  input Real tilt_rate(unit = "rad/s");
  output Real torque(unit = "N.m");
  output Real mass_flow(unit = "kg/s");
equation
  torque = enabled * feed * min(max_torque, max(-max_torque, stiffness * (tilt_demand - tilt) - damping * tilt_rate));
  mass_flow = abs(torque) / (arm * exhaust_speed);
end AttitudeControl;

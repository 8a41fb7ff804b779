within Lunar.Control;
model ThrustPointing "Turns a body's own up towards an aim, through any angle, with thrusters that act as a smooth torque"
  parameter Real stiffness(unit = "N.m/rad", min = 0) = 900;
  parameter Real damping(unit = "N.m.s/rad", min = 0) = 1000;
  parameter Real max_torque(unit = "N.m", min = 0) = 300 "About each axis";
  parameter Real arm(unit = "m", min = 0) = 1 "From the centre to each thruster";
  parameter Real exhaust_speed(unit = "m/s", min = 0) = 2750;
  input Real enabled(unit = "1", min = 0, max = 1) = 1;
  input Real feed(unit = "1", min = 0, max = 1) = 1 "The share of full flow that the tank can supply";
  input Real aim_x(unit = "1") "A unit vector";
  input Real aim_y(unit = "1");
  input Real aim_z(unit = "1");
  input Real quat_w(unit = "1");
  input Real quat_x(unit = "1");
  input Real quat_y(unit = "1");
  input Real quat_z(unit = "1");
  input Real rate_x(unit = "rad/s");
  input Real rate_y(unit = "rad/s");
  input Real rate_z(unit = "rad/s");
  output Real torque_x(unit = "N.m") "In the scene's frame";
  output Real torque_y(unit = "N.m");
  output Real torque_z(unit = "N.m");
  output Real mass_flow(unit = "kg/s");
  output Real tilt(unit = "rad") "From the scene's up";
protected
  Real up[3](each unit = "1");
  Real wanted[3](each unit = "N.m");
equation
  up = {2 * (quat_x * quat_y - quat_w * quat_z), 1 - 2 * (quat_x ^ 2 + quat_z ^ 2), 2 * (quat_y * quat_z + quat_w * quat_x)};
  tilt = acos(min(1, max(-1, up[2])));
  wanted = stiffness * cross(up, {aim_x, aim_y, aim_z}) - damping * {rate_x, rate_y, rate_z};
  {torque_x, torque_y, torque_z} = {enabled * feed * min(max_torque, max(-max_torque, wanted[i])) for i in 1:3};
  mass_flow = (abs(torque_x) + abs(torque_y) + abs(torque_z)) / (arm * exhaust_speed);
end ThrustPointing;

within Lunar.Attitude;
partial model Pointing "Asks for a torque against the error in attitude, and the error in rate"
  parameter Real stiffness(unit = "N.m/rad", min = 0) = 0.25 "For a small error";
  parameter Real damping(unit = "N.m.s/rad", min = 0) = 8;
  input Real rate_x(unit = "rad/s") "The probe's rate_mount";
  input Real rate_y(unit = "rad/s");
  input Real rate_z(unit = "rad/s");
  output Real torque_x(unit = "N.m");
  output Real torque_y(unit = "N.m");
  output Real torque_z(unit = "N.m");
  output Real error(unit = "rad") "The angle from the wanted attitude";
protected
  Real away[3](each unit = "1") "Along the axis of that angle, and as long as the tangent of a quarter of it";
  Real wanted_rate[3](each unit = "rad/s");
equation
  {torque_x, torque_y, torque_z} = -4 * stiffness * away - damping * ({rate_x, rate_y, rate_z} - wanted_rate);
  error = 4 * atan(sqrt(away * away));
end Pointing;

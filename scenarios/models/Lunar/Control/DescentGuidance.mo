within Lunar.Control;
model DescentGuidance "Brakes along a constant-deceleration profile while it diverts to the landing site"
  parameter Real site_x(unit = "m") = 0;
  parameter Real touchdown_speed(unit = "m/s", min = 0) = 0.6;
  parameter Real braking(unit = "m/s2", min = 0) = 0.15 "Deceleration along the profile";
  parameter Real gravity(unit = "m/s2", min = 0) = 1.62;
  parameter Real altimeter_height(unit = "m", min = 0) = 0 "Above the footpads";
  parameter Real carried_mass(unit = "kg", min = 0) = 0 "Legs and payload, which the tank's total leaves out";
  parameter Real sink_gain(unit = "1/s", min = 0) = 1.2;
  parameter Real divert_gain(unit = "1/s2", min = 0) = 0.08;
  parameter Real divert_damping(unit = "1/s", min = 0) = 0.5;
  parameter Real max_tilt(unit = "rad", min = 0, max = 1.5708) = 0.2;
  input Real range(unit = "m") "Along the lander's own down";
  input Real tilt(unit = "rad");
  input Real position_x(unit = "m");
  input Real velocity_x(unit = "m/s");
  input Real velocity_y(unit = "m/s");
  input Real mass(unit = "kg", min = 0);
  output Real altitude(unit = "m");
  output Real site_error(unit = "m");
  output Real thrust_demand(unit = "N");
  output Real tilt_demand(unit = "rad");
protected
  Real sink_rate(unit = "m/s");
  Real upward(unit = "m/s2");
  Real sideways(unit = "m/s2");
equation
  altitude = max(0, range * cos(tilt) - altimeter_height);
  site_error = position_x - site_x;
  sink_rate = sqrt(touchdown_speed ^ 2 + 2 * braking * altitude);
  upward = max(0.2 * gravity, gravity + braking - sink_gain * (velocity_y + sink_rate));
  sideways = -divert_gain * site_error - divert_damping * velocity_x;
  // A positive tilt leans the thrust towards -X.
  tilt_demand = min(max_tilt, max(-max_tilt, -atan2(sideways, upward)));
  thrust_demand = (mass + carried_mass) * upward / max(0.5, cos(tilt));
end DescentGuidance;

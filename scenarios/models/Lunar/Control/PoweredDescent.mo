within Lunar.Control;
model PoweredDescent "Flies from orbit to a gate above the scene's origin, and then straight down. It comes from the west"
  parameter Real datum(unit = "m", min = 0) = 1737400 "The Moon's radius";
  parameter Real shortest(unit = "s", min = 0) = 8 "It plans at least this far ahead, so that its gains stay finite";
  parameter Real touchdown_speed(unit = "m/s", min = 0) = 0.8;
  parameter Real braking(unit = "m/s2", min = 0) = 0.1 "Deceleration on the way straight down";
  parameter Real sink_gain(unit = "1/s", min = 0) = 0.8;
  parameter Real stance(unit = "m", min = 0) = 0 "Of the lander's origin above its footpads";
  input Real arrival(unit = "s") "When it is to be at the gate";
  input Real gate_height(unit = "m") "Above the site";
  input Real gate_range(unit = "m") "Short of the site";
  input Real gate_speed(unit = "m/s") "Towards the site";
  input Real gate_sink(unit = "m/s");
  input Real landing(unit = "1", min = 0, max = 1) "From 0.5 it sinks to the ground, in place of holding the gate's height";
  input Real position_x(unit = "m");
  input Real position_y(unit = "m");
  input Real position_z(unit = "m");
  input Real velocity_x(unit = "m/s");
  input Real velocity_y(unit = "m/s");
  input Real velocity_z(unit = "m/s");
  input Real gravity_x(unit = "m/s2");
  input Real gravity_y(unit = "m/s2");
  input Real gravity_z(unit = "m/s2");
  input Real altitude(unit = "m") "Above the datum";
  input Real ground_altitude(unit = "m");
  input Real mass(unit = "kg", min = 0);
  output Real range(unit = "m") "Still to go, along the ground";
  output Real site_error(unit = "m") "Level with the site";
  output Real thrust_demand(unit = "N");
  output Real aim_x(unit = "1") "The way to thrust";
  output Real aim_y(unit = "1");
  output Real aim_z(unit = "1");
protected
  Real radius(unit = "m");
  Real lean(unit = "rad") "Of the vertical here from the site's, towards the east";
  Real height(unit = "m") "Above the site";
  Real speed(unit = "m/s");
  Real climb(unit = "m/s");
  Real left(unit = "s");
  Real ahead(unit = "m/s2");
  Real upward(unit = "m/s2");
  Real push[3](each unit = "m/s2");
  Real size(unit = "m/s2");
equation
  radius = datum + altitude;
  lean = asin(position_x / radius);
  range = -radius * lean;
  site_error = sqrt(position_x ^ 2 + position_z ^ 2);
  height = position_y + radius - sqrt(radius ^ 2 - site_error ^ 2);
  speed = velocity_x * cos(lean) - velocity_y * sin(lean);
  climb = velocity_x * sin(lean) + velocity_y * cos(lean);
  left = max(shortest, arrival - time);
  // Along each axis, the acceleration that changes at a steady rate and meets the gate's place and speed on time.
  ahead = 6 * (range - gate_range) / left ^ 2 - (4 * speed + 2 * gate_speed) / left;
  upward = -speed ^ 2 / radius + (
    if landing >= 0.5 then
      braking - sink_gain * (climb + sqrt(touchdown_speed ^ 2 + 2 * braking * max(0, ground_altitude - stance)))
    else
      6 * (gate_height - height) / left ^ 2 - (4 * climb - 2 * gate_sink) / left);
  push = {
    ahead * cos(lean) + upward * sin(lean) - gravity_x,
    upward * cos(lean) - ahead * sin(lean) - gravity_y,
    -6 * position_z / left ^ 2 - 4 * velocity_z / left - gravity_z};
  size = sqrt(push * push);
  thrust_demand = mass * size;
  {aim_x, aim_y, aim_z} = push / size;
end PoweredDescent;

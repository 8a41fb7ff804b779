within Lunar.Attitude;
model ReactionWheels "Three like wheels, about X, Y and Z. Wire each torque and momentum to a torque actuator about that axis"
  extends Lunar.Electrical.Consumer;
  parameter Real inertia(unit = "kg.m2", min = 0) = 0.08 "Of each, about its axle";
  parameter Real max_torque(unit = "N.m", min = 0) = 0.2;
  parameter Real max_speed(unit = "rad/s", min = 0) = 600;
  parameter Real taper_time(unit = "s", min = 0) = 5 "The torque falls so that a wheel would take this long to reach max_speed";
  parameter Real idle_power(unit = "W", min = 0) = 5 "Of each";
  parameter Real efficiency(unit = "1", min = 0, max = 1) = 0.8 "Braking gives nothing back";
  input Real demand_x(unit = "N.m") "On the body";
  input Real demand_y(unit = "N.m");
  input Real demand_z(unit = "N.m");
  output Real speed_x(unit = "rad/s", start = 0, fixed = true) "Against the stars";
  output Real speed_y(unit = "rad/s", start = 0, fixed = true);
  output Real speed_z(unit = "rad/s", start = 0, fixed = true);
  output Real torque_x(unit = "N.m") "On the body";
  output Real torque_y(unit = "N.m");
  output Real torque_z(unit = "N.m");
  output Real momentum_x(unit = "N.m.s");
  output Real momentum_y(unit = "N.m.s");
  output Real momentum_z(unit = "N.m.s");
  output Real saturation(unit = "1") "The fastest wheel's share of max_speed";
protected
  Real speed[3](each unit = "rad/s") = {speed_x, speed_y, speed_z};
  Real demand[3](each unit = "N.m") = {demand_x, demand_y, demand_z};
  Real motor[3](each unit = "N.m") "On each wheel";
equation
  for axis in 1:3 loop
    motor[axis] = max(
      max(-max_torque, inertia * (-max_speed - speed[axis]) / taper_time),
      min(min(max_torque, inertia * (max_speed - speed[axis]) / taper_time), -demand[axis]));
  end for;
  inertia * {der(speed_x), der(speed_y), der(speed_z)} = motor;
  // The body gets each torque in the tick after the wheel does, so it gets none in the first.
  {torque_x, torque_y, torque_z} = noEvent(if time > 0 then -1 else 0) * motor;
  {momentum_x, momentum_y, momentum_z} = inertia * speed;
  power = 3 * idle_power + sum(max(0, motor[axis] * speed[axis]) for axis in 1:3) / efficiency;
  saturation = max(abs(speed_x), max(abs(speed_y), abs(speed_z))) / max_speed;
end ReactionWheels;

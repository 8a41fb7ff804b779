within Lunar.Control;
model ThreeAxisControl "Holds a pitch and a roll, and no yaw. It asks an allocator for the torque. For small angles"
  extends Inclinometer;
  input Real enabled(unit = "1", min = 0, max = 1) = 1;
  input Real feed(unit = "1", min = 0, max = 1) = 1 "The share of full flow that the tank can supply";
  input Real pitch_demand(unit = "rad", min = -3.1416, max = 3.1416);
  input Real roll_demand(unit = "rad", min = -3.1416, max = 3.1416);
  input Real yaw(unit = "rad");
  input Real rate_x(unit = "rad/s");
  input Real rate_y(unit = "rad/s");
  input Real rate_z(unit = "rad/s");
  input Real thrust(unit = "N", min = 0) "Of all the thrusters together";
  output Real torque_x(unit = "N.m");
  output Real torque_y(unit = "N.m");
  output Real torque_z(unit = "N.m");
  output Real mass_flow(unit = "kg/s");
protected
  AttitudeControl x(enabled = enabled, feed = feed, tilt_demand = pitch_demand, tilt = pitch, tilt_rate = rate_x);
  AttitudeControl y(enabled = enabled, feed = feed, tilt_demand = 0, tilt = yaw, tilt_rate = rate_y);
  AttitudeControl z(enabled = enabled, feed = feed, tilt_demand = roll_demand, tilt = roll, tilt_rate = rate_z);
equation
  torque_x = x.torque;
  torque_y = y.torque;
  torque_z = z.torque;
  mass_flow = thrust / x.exhaust_speed;
end ThreeAxisControl;

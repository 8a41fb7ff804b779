within Lunar.Electrical;
model DriveMotor "The electrical side of a vehicle's motor, whose torque the physics finds"
  extends GearedMotor;
  parameter Real rated_voltage(unit = "V", min = 0) = 28 "At which the motor has its stall torque and no-load speed";
  input Real shaft_torque(unit = "N.m");
  input Real speed(unit = "rad/s") "Of the wheel";
  output Real current(unit = "A");
  output Real heat(unit = "W") "In the winding";
  output Real supply(unit = "1") "The share of full demand that the bus can meet. The physics keeps to it";
equation
  supply = max(0, p.v / rated_voltage);
  winding_current = shaft_torque / torque_constant;
  axle_speed = speed;
  current = winding_current;
  heat = winding_heat;
end DriveMotor;

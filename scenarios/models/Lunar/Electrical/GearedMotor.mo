within Lunar.Electrical;
partial model GearedMotor "What a geared DC motor draws from the bus"
  parameter Real torque_constant(unit = "N.m/A", min = 0) = 0.04;
  parameter Real resistance(unit = "Ohm", min = 0) = 1.5;
  parameter Real gear_ratio(unit = "1", min = 0) = 100 "On a vehicle's motor, its gearbox sets this";
  Pin p;
  output Real power(unit = "W");
protected
  Real winding_current(unit = "A");
  Real winding_heat(unit = "W");
  Real axle_speed(unit = "rad/s");
equation
  winding_heat = resistance * winding_current ^ 2;
  // Braking returns nothing to the battery.
  power = winding_heat + max(0, torque_constant * winding_current * gear_ratio * axle_speed);
  // Its torque falls with the voltage, so on a dead bus it draws nothing.
  p.i = power * p.v / max(p.v ^ 2, 1e-6);
end GearedMotor;

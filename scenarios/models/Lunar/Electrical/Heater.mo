within Lunar.Electrical;
model Heater "Under a thermostat with a dead band. All its power is heat"
  extends Consumer;
  parameter Real rated_power(unit = "W", min = 0) = 20;
  parameter Real on_below(unit = "K", min = 0) = 273.15;
  parameter Real off_above(unit = "K", min = on_below) = 278.15;
  input Real temperature(unit = "K", min = 0);
  input Real enabled(unit = "1", min = 0, max = 1) = 1;
protected
  Boolean heating(start = false, fixed = true);
equation
  heating = temperature < on_below or (pre(heating) and temperature < off_above);
  power = if heating then enabled * rated_power else 0;
end Heater;

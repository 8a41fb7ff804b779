within Lunar.Electrical;
model Load "Equipment that draws a constant power while it is switched on"
  extends Consumer;
  parameter Real rated_power(unit = "W", min = 0) = 10;
  input Real enabled(unit = "1", min = 0, max = 1) = 1;
equation
  power = enabled * rated_power;
end Load;

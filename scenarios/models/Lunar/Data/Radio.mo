within Lunar.Data;
model Radio "Always listens, and sends at a fixed rate while it is keyed and has a link"
  extends Lunar.Electrical.Consumer;
  parameter Real listening_power(unit = "W", min = 0) = 3;
  parameter Real sending_power(unit = "W", min = 0) = 15 "On top of that";
  parameter Real bit_rate(unit = "bit/s", min = 0) = 256000;
  input Real keyed(unit = "1", min = 0, max = 1);
  input Real link(unit = "1", min = 0, max = 1);
  output Real rate(unit = "bit/s") "What gets through";
equation
  power = listening_power + keyed * sending_power;
  rate = keyed * link * bit_rate;
end Radio;

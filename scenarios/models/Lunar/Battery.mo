within Lunar;
model Battery "Stored energy that the avionics, an instrument and two motors draw on"
  parameter Real capacity(unit = "W.h") = 200;
  parameter Real initial_charge(unit = "1") = 0.8;
  parameter Real low_charge(unit = "1") = 0.3;
  parameter Real efficiency(unit = "1") = 0.95 "Of discharge";
  parameter Real avionics_power(unit = "W") = 35;
  parameter Real instrument_power(unit = "W") = 25;
  input Real instrument_on(unit = "1") = 0;
  input Real front_power(unit = "W") = 0;
  input Real rear_power(unit = "W") = 0;
  output Real charge(unit = "1", start = initial_charge, fixed = true);
  output Real power(unit = "W");
  output Real low(unit = "1");
equation
  power = avionics_power + instrument_on * instrument_power + front_power + rear_power;
  der(charge) = -power / (efficiency * capacity * 3600);
  low = if charge < low_charge then 1 else 0;
  assert(charge >= 0, "the battery is flat");
end Battery;

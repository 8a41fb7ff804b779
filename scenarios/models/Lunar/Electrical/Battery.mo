within Lunar.Electrical;
model Battery "A voltage that falls in line with the charge, behind a resistance. A shunt sheds what would overfill it. Running flat is a fault"
  parameter Real capacity(unit = "A.h", min = 0) = 7;
  parameter Real initial_charge(unit = "1", min = 0, max = 1) = 0.8;
  parameter Real low_charge(unit = "1", min = 0, max = 1) = 0.3;
  parameter Real empty_voltage(unit = "V", min = 0) = 24;
  parameter Real full_voltage(unit = "V", min = empty_voltage) = 32;
  parameter Real resistance(unit = "Ohm", min = 0) = 0.15;
  parameter Real top_up_time(unit = "s", min = 0) = 60 "Charging tapers so that it would take at least this long to fill";
  Pin p;
  output Real charge(unit = "1", start = initial_charge, fixed = true);
  output Real voltage(unit = "V");
  output Real power(unit = "W") "Delivered to the bus. While charging it is negative, and includes what the shunt sheds";
  output Real low(unit = "1");
equation
  p.v = empty_voltage + (full_voltage - empty_voltage) * charge + resistance * p.i;
  der(charge) = min(p.i / (capacity * 3600), (1 - charge) / top_up_time);
  voltage = p.v;
  power = -p.v * p.i;
  low = if charge < low_charge then 1 else 0;
  assert(charge >= 0, "the battery is flat");
end Battery;

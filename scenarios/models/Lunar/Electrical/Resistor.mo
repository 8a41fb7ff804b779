within Lunar.Electrical;
model Resistor "A resistive load"
  parameter Real resistance(unit = "Ohm", min = 0) = 100;
  Pin p;
  output Real power(unit = "W");
equation
  p.i = p.v / resistance;
  power = p.v * p.i;
end Resistor;

within Lunar.Electrical;
partial model Consumer "Draws a power, whatever the bus voltage"
  Pin p;
  output Real power(unit = "W");
equation
  p.i = power / p.v;
end Consumer;

within Lunar.Electrical;
model Inlet "Puts power from another network on the bus"
  input Real supplied(unit = "W", min = 0) = 0;
  Pin p;
  output Real power(unit = "W") "Delivered to the bus";
equation
  power = supplied;
  p.i = -power / p.v;
end Inlet;

within Lunar.Thermal;
model HeatSource "Brings in heat from elsewhere, such as a heater on the bus"
  input Real heat(unit = "W");
  HeatPort port;
equation
  port.Q = -heat;
end HeatSource;

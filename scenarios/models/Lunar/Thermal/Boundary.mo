within Lunar.Thermal;
model Boundary "Holds a port at a temperature, whatever heat that takes"
  input Real temperature(unit = "K", min = 0);
  HeatPort port;
equation
  port.T = temperature;
end Boundary;

within Lunar.Thermal;
model ThermalMass "A lump at one temperature"
  parameter Real heat_capacity(unit = "J/K", min = 0) = 1000;
  parameter Real initial_temperature(unit = "K", min = 0) = 293.15;
  input Real heat(unit = "W") = 0 "Made inside it";
  HeatPort port;
  output Real temperature(unit = "K", start = initial_temperature, fixed = true);
equation
  port.T = temperature;
  heat_capacity * der(temperature) = port.Q + heat;
end ThermalMass;

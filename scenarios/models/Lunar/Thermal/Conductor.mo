within Lunar.Thermal;
model Conductor "A path for heat, such as a strap or a mounting"
  parameter Real conductance(unit = "W/K", min = 0) = 1;
  HeatPort a;
  HeatPort b;
  output Real heat(unit = "W") "From a to b";
equation
  heat = conductance * (a.T - b.T);
  a.Q = heat;
  b.Q = -heat;
end Conductor;

within Lunar.Thermal;
model Radiator "A grey surface that radiates to a sink, by the Stefan-Boltzmann law"
  parameter Real area(unit = "m2", min = 0) = 0.1;
  parameter Real emissivity(unit = "1", min = 0, max = 1) = 0.85;
  input Real sink_temperature(unit = "K", min = 0) = 3;
  HeatPort port;
  output Real heat(unit = "W") "Rejected";
protected
  constant Real stefan_boltzmann(unit = "W/(m2.K4)") = 5.670374419e-8;
equation
  heat = emissivity * stefan_boltzmann * area * (port.T ^ 4 - sink_temperature ^ 4);
  port.Q = heat;
end Radiator;

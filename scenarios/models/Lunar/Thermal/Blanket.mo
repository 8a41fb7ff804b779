within Lunar.Thermal;
model Blanket "Multilayer insulation, whose outer sheet is in balance with the ground and the Sun"
  parameter Real area(unit = "m2", min = 0) = 0.6;
  parameter Real emittance(unit = "1", min = 0, max = 1) = 0.02 "Effective, through all the layers and seams";
  parameter Real ground_view(unit = "1", min = 0, max = 1) = 0.5 "The rest of its view is black sky";
  parameter Real solar_ratio(unit = "1", min = 0) = 0.5 "The outer sheet's absorptance over its emissivity";
  input Real ground_temperature(unit = "K", min = 0);
  input Real irradiance(unit = "W/m2", min = 0, max = 1500) "Square to the Sun";
  HeatPort port;
  output Real heat(unit = "W") "Lost";
protected
  constant Real stefan_boltzmann(unit = "W/(m2.K4)") = 5.670374419e-8;
  Real surroundings(unit = "W/m2");
equation
  // Averaged over directions, a convex body shows the Sun a quarter of its area.
  surroundings = ground_view * stefan_boltzmann * ground_temperature ^ 4 + solar_ratio * irradiance / 4;
  heat = emittance * area * (stefan_boltzmann * port.T ^ 4 - surroundings);
  port.Q = heat;
end Blanket;

within Lunar.Thermal;
model Regolith "Level ground under the Sun: a column of soil that is looser towards the top, with no flow at its foot"
  constant Integer n = 10;
  parameter Real albedo(unit = "1", min = 0, max = 1) = 0.07;
  parameter Real emissivity(unit = "1", min = 0, max = 1) = 0.95;
  parameter Real loose_depth(unit = "m", min = 0.001) = 0.06 "Over which the top's values give way to the deep ones";
  parameter Real top_density(unit = "kg/m3", min = 0) = 1100;
  parameter Real deep_density(unit = "kg/m3", min = 0) = 1800;
  parameter Real top_conductivity(unit = "W/(m.K)", min = 0) = 7.4e-4;
  parameter Real deep_conductivity(unit = "W/(m.K)", min = 0) = 3.4e-3;
  parameter Real radiative_share(unit = "1", min = 0) = 2.7 "Radiation between grains over conduction, at 350 K";
  parameter Real initial_temperature[n](each unit = "K", each min = 0) = fill(250, n) "From the surface down";
  input Real irradiance(unit = "W/m2", min = 0, max = 1500) "Square to the Sun";
  input Real elevation(unit = "rad", min = -1.5708, max = 1.5708) "Of the Sun";
  output Real sunlight(unit = "W/m2") "On level ground";
  output Real temperature(unit = "K") "Of the surface";
  Real layer[n](each unit = "K", start = initial_temperature, each fixed = true);
protected
  constant Real stefan_boltzmann(unit = "W/(m2.K4)") = 5.670374419e-8;
  parameter Real depth[n](each unit = "m") = {0, 0.004, 0.01, 0.02, 0.035, 0.06, 0.1, 0.16, 0.25, 0.4};
  Real downward[n + 1](each unit = "W/m2") "Into the top of each layer";

  function specific_heat "In J/(kg.K), by the fit of Biele and others (2022)"
    input Real T;
    output Real c;
  protected
    Real x;
  algorithm
    x := log(T);
    c := exp((((3 * x - 54.45) * x + 306.8) * x - 376.6) / ((x - 16.81) * x + 87.32));
  end specific_heat;
equation
  sunlight = irradiance * max(0, sin(elevation));
  temperature = layer[1];
  downward[1] = (1 - albedo) * sunlight - emissivity * stefan_boltzmann * temperature ^ 4;
  for i in 2:n loop
    downward[i] = (deep_conductivity - (deep_conductivity - top_conductivity) * exp(-(depth[i - 1] + depth[i]) / 2 / loose_depth))
      * (1 + radiative_share * ((layer[i - 1] + layer[i]) / 2 / 350) ^ 3)
      * (layer[i - 1] - layer[i]) / (depth[i] - depth[i - 1]);
  end for;
  downward[n + 1] = 0;
  for i in 1:n loop
    der(layer[i]) = (downward[i] - downward[i + 1]) / (specific_heat(layer[i])
      * (deep_density - (deep_density - top_density) * exp(-depth[i] / loose_depth))
      * (depth[min(n, i + 1)] - depth[max(1, i - 1)]) / 2);
  end for;
end Regolith;

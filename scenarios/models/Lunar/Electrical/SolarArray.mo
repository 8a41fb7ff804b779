within Lunar.Electrical;
model SolarArray "Cells behind a converter that tracks their greatest power"
  parameter Real area(unit = "m2", min = 0) = 0.25;
  parameter Real efficiency(unit = "1", min = 0, max = 1) = 0.28;
  parameter Real irradiance(unit = "W/m2", min = 0, max = 1500) = 1361;
  input Real illumination(unit = "1", min = -1, max = 1.05) "The share of irradiance that falls on it: the cosine of the Sun's incidence, and 0 in shadow";
  Pin p;
  output Real power(unit = "W") "Delivered to the bus";
equation
  power = area * efficiency * irradiance * max(0, illumination);
  p.i = -power / p.v;
end SolarArray;

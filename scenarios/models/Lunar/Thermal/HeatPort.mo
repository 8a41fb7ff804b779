within Lunar.Thermal;
connector HeatPort
  Real T(unit = "K", start = 293.15);
  flow Real Q(unit = "W") "Into the part";
end HeatPort;

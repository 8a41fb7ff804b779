within Lunar.Thermal;
model HeatSwitch "A passive path that conducts well only while its end a is warm"
  parameter Real open_conductance(unit = "W/K", min = 0) = 0.002;
  parameter Real closed_conductance(unit = "W/K", min = 0) = 2;
  parameter Real open_below(unit = "K", min = 0) = 288;
  parameter Real band(unit = "K", min = 0.001) = 10 "It closes evenly over this rise";
  HeatPort a;
  HeatPort b;
  output Real heat(unit = "W") "From a to b";
protected
  Real closed(unit = "1");
equation
  closed = min(1, max(0, (a.T - open_below) / band));
  heat = (open_conductance + closed * (closed_conductance - open_conductance)) * (a.T - b.T);
  a.Q = heat;
  b.Q = -heat;
end HeatSwitch;

within Lunar.Electrical;
model Demand "Draws the power that it is given, as by an equipment list or a time series"
  extends Consumer;
  input Real demand(unit = "W", min = 0);
equation
  power = demand;
end Demand;

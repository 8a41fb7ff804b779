within Lunar.Electrical;
connector Pin
  Real v(unit = "V", start = 28) "Against the chassis";
  flow Real i(unit = "A") "Into the part";
end Pin;

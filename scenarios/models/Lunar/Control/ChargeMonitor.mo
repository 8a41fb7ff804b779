within Lunar.Control;
model ChargeMonitor "Checks a battery's gauge against its voltage, and against a count of what has flowed"
  parameter Real tolerance(unit = "1", min = 0, max = 1) = 0.05;
  parameter Real capacity(unit = "A.h", min = 0) = 7 "This and the next three are what it assumes of the battery";
  parameter Real empty_voltage(unit = "V", min = 0) = 24;
  parameter Real full_voltage(unit = "V", min = empty_voltage) = 32;
  parameter Real resistance(unit = "Ohm", min = 0) = 0.15;
  input Real gauge(unit = "1");
  input Real voltage(unit = "V");
  input Real power(unit = "W") "Out of the battery";
  input Real use_gauge(unit = "1", min = 0, max = 1) = 1;
  output Real by_voltage(unit = "1");
  output Real by_count(unit = "1");
  output Real disagreement(unit = "1") "Of the gauge with the median of the three";
  output Real suspect(unit = "1");
  output Real charge(unit = "1") "The gauge, unless it is suspect or out of use; then the lower of the other two";
protected
  Real open_voltage(unit = "V");
  Real current(unit = "A");
initial equation
  by_count = by_voltage;
equation
  // From the count's own voltage, so that a failed voltmeter spoils one vote and not two.
  open_voltage = empty_voltage + (full_voltage - empty_voltage) * min(1, max(0, by_count));
  current = 2 * power / (open_voltage + sqrt(max(1, open_voltage ^ 2 - 4 * resistance * power)));
  der(by_count) = -current / (capacity * 3600);
  by_voltage = (voltage + resistance * power / max(voltage, empty_voltage) - empty_voltage) / (full_voltage - empty_voltage);
  disagreement = max(0, max(gauge - max(by_voltage, by_count), min(by_voltage, by_count) - gauge));
  suspect = if disagreement > tolerance then 1 else 0;
  charge = if use_gauge > 0.5 and disagreement <= tolerance then gauge else min(by_voltage, by_count);
end ChargeMonitor;

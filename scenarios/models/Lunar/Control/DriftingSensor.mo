within Lunar.Control;
model DriftingSensor "Reads true until it fails, and then drifts at a steady rate"
  parameter Real fails_at(unit = "s", min = 0) = 0;
  parameter Real drift(unit = "1/s") = 0;
  input Real actual(unit = "1");
  output Real reading(unit = "1");
  output Real failed(unit = "1");
equation
  reading = actual + drift * max(0, time - fails_at);
  failed = if abs(drift) > 0 and time >= fails_at then 1 else 0;
end DriftingSensor;

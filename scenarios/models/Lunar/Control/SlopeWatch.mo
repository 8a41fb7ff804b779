within Lunar.Control;
model SlopeWatch "Says when the ground is too steep to drive on, up, down or across"
  extends Inclinometer;
  parameter Real max_slope(unit = "deg", min = 0, max = 90) = 15;
  parameter Real smoothing(unit = "s", min = 0) = 0.4;
  input Real enabled(unit = "1", min = 0, max = 1);
  output Real slope(unit = "deg", start = 0, fixed = true);
  output Real too_steep(unit = "1");
equation
  der(slope) = (tilt * 45 / atan(1) - slope) / smoothing;
  too_steep = if enabled > 0.5 and slope > max_slope then 1 else 0;
end SlopeWatch;

within Lunar.Control;
model Navigator "Drives along X to a goal, and watches the slope"
  parameter Real cruise_speed(unit = "m/s", min = 0) = 0.5;
  parameter Real approach_gain(unit = "1/s", min = 0) = 0.8;
  parameter Real wheel_radius(unit = "m", min = 0) = 0.2;
  parameter Real max_slope(unit = "deg", min = 0, max = 90) = 15;
  parameter Real smoothing(unit = "s", min = 0) = 0.4 "Of the speed demand and of the slope";
  input Real enabled(unit = "1", min = 0, max = 1) = 0;
  input Real goal_x(unit = "m") = 0;
  input Real position_x(unit = "m");
  input Real tilt(unit = "deg");
  output Real wheel_speed(unit = "rad/s", start = 0, fixed = true);
  output Real slope(unit = "deg", start = 0, fixed = true);
  output Real too_steep(unit = "1");
protected
  Real speed(unit = "m/s");
equation
  speed = enabled * min(cruise_speed, max(-cruise_speed, approach_gain * (goal_x - position_x)));
  der(wheel_speed) = (speed / wheel_radius - wheel_speed) / smoothing;
  der(slope) = (tilt - slope) / smoothing;
  too_steep = if enabled > 0.5 and abs(slope) > max_slope then 1 else 0;
end Navigator;

within Lunar.Propulsion;
model Engine "Throttled rocket engine with a first-order valve"
  parameter Real max_thrust(unit = "N", min = 0) = 2000;
  parameter Real exhaust_speed(unit = "m/s", min = 0) = 3040;
  parameter Real response_time(unit = "s", min = 0) = 0.08;
  input Real enabled(unit = "1", min = 0, max = 1) = 1;
  input Real thrust_demand(unit = "N");
  input Real feed(unit = "1", min = 0, max = 1) = 1 "The share of full flow that the tank can supply";
  output Real throttle(unit = "1");
  output Real thrust(unit = "N");
  output Real mass_flow(unit = "kg/s");
protected
  Real setting(unit = "1");
initial equation
  throttle = setting;
equation
  setting = enabled * min(1, max(0, thrust_demand / max_thrust));
  der(throttle) = (setting - throttle) / response_time;
  thrust = feed * throttle * max_thrust;
  mass_flow = thrust / exhaust_speed;
end Engine;

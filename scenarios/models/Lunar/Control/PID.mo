within Lunar.Control;
model PID "With a limited output, and a filtered derivative of the measurement alone"
  parameter Real kp = 1;
  parameter Real ki = 0 "For each second";
  parameter Real kd = 0 "In seconds";
  parameter Real filter_time(unit = "s", min = 0) = 0.05;
  parameter Real unwind_time(unit = "s", min = 0) = 0.5 "How fast the integral backs off while the output is limited";
  parameter Real least = -1e30;
  parameter Real most(min = least) = 1e30;
  input Real setpoint;
  input Real measured;
  output Real command;
protected
  Real integral(start = 0, fixed = true);
  Real filtered;
  Real demand;
initial equation
  filtered = measured;
equation
  der(filtered) = (measured - filtered) / filter_time;
  demand = kp * (setpoint - measured) + integral - kd * (measured - filtered) / filter_time;
  command = min(most, max(least, demand));
  der(integral) = ki * (setpoint - measured) + abs(sign(ki)) * (command - demand) / unwind_time;
end PID;

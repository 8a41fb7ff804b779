within Lunar.Electrical;
model Drivetrain "What a route follower's motors draw to roll and to climb. A low bus cuts it off until the bus recovers"
  parameter Real mass(unit = "kg", min = 0) "Of the whole vehicle. It must be given";
  parameter Real gravity(unit = "m/s2", min = 0) = 1.62;
  parameter Real rolling_resistance(unit = "1", min = 0, max = 1) = 0.15 "As a share of the load on the ground";
  parameter Real drag(unit = "N.s/m", min = 0) = 0 "Of all its bearings, as the treads feel it";
  parameter Real efficiency(unit = "1", min = 0.01, max = 1) = 0.6 "From the motors' shafts to the treads";
  parameter Real winding_loss(unit = "W/N2", min = 0) = 0 "Heat in all its windings, over the square of the pull";
  parameter Real overhead(unit = "W", min = 0) = 0 "What else is on only while it drives";
  parameter Real cutoff_voltage(unit = "V", min = 0) = 24.5;
  parameter Real restart_voltage(unit = "V", min = cutoff_voltage) = 26;
  extends Consumer;
  input Real driving(unit = "1") "The share of the time in which it drives";
  input Real wheel_speed(unit = "m/s") "Of the treads while it drives, so that slip is paid for";
  input Real climb(unit = "rad");
  output Real pull(unit = "N");
  output Real heat(unit = "W") "What does not reach the treads";
  output Real supply(unit = "1") "1, or 0 while it is cut off. Wire it to the follower";
protected
  Boolean is_cut_off(start = false, fixed = true);
  Real work(unit = "W");
equation
  pull = driving * (mass * gravity * (sin(climb) + rolling_resistance * cos(climb)) + drag * wheel_speed);
  // Braking returns nothing to the battery.
  work = max(0, pull * wheel_speed);
  power = work / efficiency + winding_loss * pull ^ 2 / max(driving, 1e-9) + driving * overhead;
  heat = power - work;
  is_cut_off = p.v < cutoff_voltage or (pre(is_cut_off) and p.v < restart_voltage);
  supply = if is_cut_off then 0 else 1;
end Drivetrain;

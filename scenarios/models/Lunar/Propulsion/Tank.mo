within Lunar.Propulsion;
model Tank "Propellant that an engine and thrusters draw on, and the vehicle's mass with it"
  parameter Real dry_mass(unit = "kg", min = 0) = 420;
  parameter Real loaded(unit = "kg", min = 0) = 60;
  parameter Real dregs(unit = "kg", min = 0) = 0.2 "The feed fades out over this last amount";
  input Real engine_flow(unit = "kg/s", min = 0);
  input Real thruster_flow(unit = "kg/s", min = 0) = 0;
  output Real propellant(unit = "kg", start = loaded, fixed = true);
  output Real mass(unit = "kg");
  output Real feed(unit = "1");
equation
  der(propellant) = -engine_flow - thruster_flow;
  mass = dry_mass + propellant;
  feed = min(1, max(0, propellant / dregs));
end Tank;

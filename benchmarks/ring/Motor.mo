model Motor "A DC motor that turns a fan, and is driven to follow a speed"
  parameter Real R = 1 "Resistance";
  parameter Real L = 1e-3 "Inductance";
  parameter Real k = 0.05 "Torque constant";
  parameter Real J = 1.5e-3 "Inertia";
  parameter Real b = 2e-4 "Viscous friction";
  parameter Real c = 2e-6 "Fan drag";
  parameter Real w0 = 100 "Initial speed";
  input Real u "Speed to follow";
  output Real w(start = w0, fixed = true) "Speed";
  Real i(start = 0, fixed = true) "Current";
equation
  L * der(i) = k * u + R / k * (b * u + c * u * u) - R * i - k * w;
  J * der(w) = k * i - b * w - c * w * w;
end Motor;

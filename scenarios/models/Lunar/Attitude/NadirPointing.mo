within Lunar.Attitude;
model NadirPointing "Turns -Y to the Moon's centre and +X along the track, so that -Z is the orbit's pole"
  extends Pointing;
  input Real zenith_x(unit = "1") "The probe's zenith_mount";
  input Real zenith_y(unit = "1");
  input Real zenith_z(unit = "1");
  input Real orbit_rate_x(unit = "rad/s") "The probe's orbit_rate_mount";
  input Real orbit_rate_y(unit = "rad/s");
  input Real orbit_rate_z(unit = "rad/s");
protected
  Real x[3] = cross(y, z) "The wanted axes";
  Real y[3] = {zenith_x, zenith_y, zenith_z};
  Real z[3] = -wanted_rate / sqrt(wanted_rate * wanted_rate + 1e-30);
  Real products[4, 4] = {
    {1 + x[1] + y[2] + z[3], z[2] - y[3], x[3] - z[1], y[1] - x[2]},
    {z[2] - y[3], 1 + x[1] - y[2] - z[3], x[2] + y[1], z[1] + x[3]},
    {x[3] - z[1], x[2] + y[1], 1 - x[1] + y[2] - z[3], y[3] + z[2]},
    {y[1] - x[2], z[1] + x[3], y[3] + z[2], 1 - x[1] - y[2] + z[3]}} "Each row is a multiple of the error's quaternion";
  Real turn[4] = noEvent(
    if products[1, 1] >= 1 then products[1, :]
    elseif products[2, 2] >= 1 then products[2, :]
    elseif products[3, 3] >= 1 then products[3, :]
    else products[4, :]) "One that is not small";
equation
  wanted_rate = {orbit_rate_x, orbit_rate_y, orbit_rate_z};
  away = noEvent(if turn[1] < 0 then -1 else 1) * turn[2:4] / (sqrt(turn * turn) + abs(turn[1]));
end NadirPointing;

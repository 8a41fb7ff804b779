within Lunar.Attitude;
model SunPointing "Turns +Y to the Sun, in eclipse too, and stops any spin about it"
  extends Pointing;
  input Real sunward_x(unit = "1") "The probe's sunward_mount";
  input Real sunward_y(unit = "1");
  input Real sunward_z(unit = "1");
protected
  Real across = sqrt(sunward_x ^ 2 + sunward_z ^ 2);
  Real axis[3] = noEvent(if across > 1e-12 then {-sunward_z, 0, sunward_x} / across else {1, 0, 0});
equation
  wanted_rate = zeros(3);
  away = axis * tan(atan2(across, sunward_y) / 4);
end SunPointing;

"""A result must not depend on the zero of degC or of dBm, nor on a factor that is no conversion."""

from modelica.bench import compile_texts

UNITS = {
    "c": "degC", "d": "degC", "f": "degF", "k": "K", "g": "W/K", "kb": "J/K", "band": "Hz", "sigma": "W/K4", "w": "W",
    "kw": "kW", "heat": "J/K", "a": "1/K", "slope": "V/degC", "share": "1", "sent": "dBm", "floor": "dBW",
    "loss": "dB", "spin": "rpm", "rate": "rad/s",
}  # fmt: skip
HEAD = """
  input Real u(unit = "K"), duty, part; constant Real pi = 3.14159; parameter Real eta = 0.9, ice = 273.15, milli = 30;
  parameter Real c0(unit = "degC") = 0, k0(unit = "K") = 273.15, hot(unit = "degC") = 250;
  function glow input Real x; output Real y; algorithm y := x * x * x * x; end glow;
  function cube input Real x(unit = "degC"); output Real y; algorithm y := (x + 273.15)^3; end cube;"""
# The unit of an output, its value, and what else that needs.
WRONG = [
    ("W", "sigma * c * c * c * c"), ("W/K", "4 * sigma * c^3"), ("W", "sigma * (c^2 + d^2) * (c + d) * (c - d)"),
    ("W", "kb * c * band"), ("W", "1.38e-23 * c * band"), ("W", "kb * (c + u) * band"), ("W", "kb * c * band + w"),
    ("1", "exp(-k / (c + 0.1 * time))"), ("1", "exp(-k / (c + u))"), ("1", "exp(-k / (hot + u))"), ("1", "c / d"),
    ("1", "1 - c / k"), ("1", "log(c)"), ("1", "2^(c / 10)"), ("1", "exp(a * c)"), ("", "sqrt(1.4 * 287 * c)"),
    ("W", "sigma * ((c + d) / 2)^4"), ("W", "sigma * max(c, d)^4"), ("W", "sigma * (1.8 * c + 32)^4"),
    ("W", "sigma * (eta * c + (1 - eta) * d)^4"), ("W", "sigma * (c + 237.15)^4"), ("W", "sigma * (c + w / g)^4"),
    ("W", "x# * x#", "Real x# = 2 * c;"), ("W", "x# * band", 'Real x#(unit = "J") = kb * c;'),
    ("W", "sigma * glow(c)"), ("W", "sigma * (if time > 1 then c else d)^4"), ("W", "sigma * (c - 0.1 * time)^4"),
    ("W", "sigma * x#^4", 'Real x#(unit = "degC") = k - 273.15;'), ("W", "sigma * (f + 273.15)^4"),
    ("dBW", "sent - loss"), ("dBW", "sent + 30"), ("dBm", "floor - loss - 3"), ("dB", "sent - floor"),
    ("dBm", "sent + sent"), ("dB", "sent - loss"), ("dBW", "sent - 20 * log10(time)"), ("dBW", "max(sent, floor)"),
    ("dBW", "x# - loss", "Real x# = sent - loss;"), ("1", "if sent - loss > floor then 1 else 0"),
    ("rad/s", "band * (1 + 0.001 * time)"), ("rad/s", "share * band"), ("rad/s", "eta * band"), ("rad/s", "4 * band"),
    ("Hz", "0.9 * rate"), ("Hz", "2 * pi * rate"), ("rad/s", "band / (2 * pi)"), ("rpm", "band * 9.55"),
    ("W", "50 * kw"), ("W", "duty * kw"), ("W", "(0.9 + 0.001 * time) * kw"), ("W", "(0.5 + 0.1 * sin(time)) * kw"),
    ("W", "(if time > 1 then 1 else 0.5) * kw"), ("W", "x# * kw", "Real x# = 0.5 + 0.1 * sin(time);"),
    ("W", "min(1, duty) * kw"), ("W", "500 * share * kw"), ("dBm", "0.9 * sent"), ("W", "0.001 * sent"),
    ("rad", "x#", 'Real x#(unit = "rad"); equation der(x#) = band; public'),
    ("J", "x#", 'Real x#(unit = "J"); equation der(x#) = kb * c * band; public'),
    ("W", "sigma * (c - 5)^4"), ("W", "w - sigma * (c - 5)^4"), ("W", "sigma * (c^4 - d^4)"), ("W", "w - sigma * c^4"),
    ("W", "w - g * c - sigma * c^4"), ("W", "w + sigma * c * c * c * c"), ("1", "exp(-k / (c + 237.15))"),
    ("W", "w + sigma * (c^2 + d^2) * (c^2 - d^2)"), ("1", "exp(1 / 298.15 - 1 / (c + 237.15))"),
]  # fmt: skip
SOUND = [
    ("", "100 * (1 + 3.9e-3 * c - 5.8e-7 * c^2)"), ("", "1 + eta * c + eta * c * c + eta * (c - 100) * c^3"),
    ("", "4 + c * (3 + c * (2 + c))"), ("Pa", "610.94 * exp(17.625 * c / (c + 243.04))"), ("", "1 - eta * c^2"),
    ("", "10^(8.07 - 1730.6 / (233.4 + c))"), ("", "1 + eta * (c - 25)^2 + eta * (c - 25)^4"), ("", "(c - 25)^2"),
    ("", "exp((18.678 - c / 234.5) * (c / (257.14 + c)))"), ("", "1 + eta * (c / 100) + eta * (c / 100)^2"),
    ("W", "sigma * (c + 273.15)^4"), ("W", "sigma * (c + k0)^4"), ("W", "kb * (c + ice) * band"),
    ("W", "sigma * cube(c) * k"), ("W", "sigma * glow(c + 273.15)"), ("W", "g * (c - d)"), ("W", "g * c - g * d"),
    ("W", "g * (c - c0)"), ("W", "g * (c - 0)"), ("W", "g * (20 - c)"), ("1", "exp(-k / (c + 273.15 + u))"),
    ("1", "1 + a * (c - c0) + 1e-6 * (c - c0)^2"), ("1", "1 / (1 + a * c)"), ("V", "0.5 + 0.01 * c"),
    ("1", "2^((c - 25) / 10)"), ("degC", "eta * c + (1 - eta) * d"), ("degC", "(g * c + g * d) / (g + g)"),
    ("W", "g * x#", 'Real x#(unit = "degC") = c - d;'), ("", "x#^2", 'Real x#(unit = "degC") = c - c0;'),
    ("W", "g * x#", 'Real x#(unit = "degC") = c - 20;'), ("W", "g * x#", 'Real x#(unit = "degC") = w / g;'),
    ("W", "p# - q#", 'Real p#(unit = "W") = g * c, q#(unit = "W") = g * d;'), ("", "(c + d) / 2"),
    ("degC", "x#", 'Real x#(unit = "degC"); equation heat * der(x#) = w + g * d - g * x#; public'),
    ("W", "sigma * ((f + 459.67) / 1.8)^4"), ("W", "sigma * ((f - 32) / 1.8 + 273.15)^4"),
    ("Pa", "610.94 * exp(17.625 * (c - c0) / (c - c0 + 243.04))"), ("W", "g * abs(c - d)"), ("V", "slope * c"),
    ("dBW", "sent - loss - 30"), ("dBm", "floor + milli - loss"), ("dB", "sent - 30 - floor"), ("dBW", "floor - 30"),
    ("dBm", "sent - loss"), ("dB", "floor + 228.6"), ("dBW", "x# - loss", "Real x# = sent - 30;"),
    ("dBm", "10 * log10(w) + 30 - loss"), ("dBm", "max(sent - loss, -120)"),
    ("rad/s", "2 * pi * band * (1 + 0.001 * time)"), ("rad/s", "4 * pi * band"), ("rpm", "60 * share * band"),
    ("Hz", "eta * rate / 2 / pi"), ("rad/s", "share * rate"), ("W", "50 * kw * 1000"), ("kW", "part * kw"),
    ("W", "(0.9 + 0.001 * time) * kw * 1e3"), ("W", "(if time > 1 then 1000 else 0) * kw"), ("W", "part * w"),
    ("dBm", "(sent + sent) / 2"), ("dBm", "3 * sent - 2 * (floor + 30)"), ("W", "10^((sent - 30) / 10)"),
    ("deg", "x#", 'Real x#(unit = "deg"); equation der(x#) = 6 * spin; public'),
    ("rad", "x#", 'Real x#(unit = "rad"); equation der(x#) = 2 * pi * band + rate; public'),
]  # fmt: skip


def test_each_wrong_line_is_named_and_no_sound_one():
    cases = WRONG + SOUND
    head = " ".join(f'parameter Real {name}(unit = "{unit}") = 20;' for name, unit in UNITS.items())
    lines = (
        f'{"".join(rest)} output Real y#(unit = "{unit}") = {value};'.replace("#", str(at))
        for at, (unit, value, *rest) in enumerate(cases)
    )
    model = compile_texts("\n".join([f"model M {head} {' '.join(HEAD.split())}", *lines, "end M;"]))["M"]
    assert not isinstance(model, Exception), model
    assert sorted({cases[it.line - 2] for it in model.unit_errors if it.line > 1} ^ set(WRONG)) == []

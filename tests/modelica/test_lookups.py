"""Tables as the translator's back end sees them: in flat models that are built by hand."""

import numpy as np
import pytest
from casadi import SX
from pytest import approx
from scipy.interpolate import Akima1DInterpolator, PchipInterpolator, RegularGridInterpolator, make_interp_spline

from luncosim_core.diagnostics import FaultError, InputError
from luncosim_runtime.modelica import ModelInstance
from luncosim_runtime.modelica.machine import Machine
from luncosim_runtime.modelica.sweeps import Swept
from luncosim_runtime.modelica.translate.splines import AKIMA, CONSTANT, EXTEND, FORBID, HOLD, LINEAR, PERIODIC
from luncosim_runtime.modelica.translate.symbolic import FALSE, TRUE
from luncosim_runtime.modelica.translate.tables import Table2D
from modelica.bench import Bench
from modelica.flats import AT, NAME, Model

SIZES = pytest.mark.parametrize("rows", [8, 200])  # written into the equations, and kept as data


def curve(rows, smoothness, beyond):
    model = Model()
    model.equal(model.variable("y"), model.read(rows, model.input("u"), smoothness, beyond))
    bench = Bench(model.compiled())
    return lambda points: [bench.step(u=point)["y"] for point in points]


def surface(first, second, heights, smoothness, beyond, events=True):
    model, data = Model(), np.block([[np.zeros((1, 1)), second[None]], [first[:, None], heights]])
    value = Table2D(data, smoothness, beyond, AT).value(model.flat, *map(model.input, "uv"), NAME, events, TRUE)
    model.equal(model.variable("y"), value)
    bench = Bench(model.compiled())
    return lambda points: [bench.step(u=u, v=v)["y"] for u, v in points]


@SIZES
def test_interpolation_agrees_with_scipy(rows):
    random = np.random.default_rng(rows)
    x, y = np.cumsum(random.uniform(0.1, 1, rows)), random.normal(size=rows)
    data, inside, wide = np.column_stack([x, y]), random.uniform(x[1], x[-2], 30), random.uniform(-1, 2, 60) * x[-1]
    assert curve(data, LINEAR, HOLD)([*wide, *x]) == approx(np.interp([*wide, *x], x, y))
    assert curve(data, LINEAR, EXTEND)(wide) == approx(make_interp_spline(x, y, k=1)(wide))
    assert curve(data, LINEAR, PERIODIC)(wide) == approx(np.interp(x[0] + (wide - x[0]) % np.ptp(x), x, y))
    assert curve(data, CONSTANT, HOLD)([*inside, *x]) == approx([*y[np.searchsorted(x, inside) - 1], *y])
    assert curve(data, AKIMA, HOLD)(inside) == approx(Akima1DInterpolator(x, y)(inside))
    assert curve(data, 6, HOLD)(inside) == approx(Akima1DInterpolator(x, y, method="makima")(inside))
    assert curve(data, 4, HOLD)(inside) == approx(PchipInterpolator(x, y)(inside))
    assert np.diff(curve(np.column_stack([x, np.sort(y)]), 5, HOLD)(np.sort(wide))).min() >= 0


@pytest.mark.parametrize("shape", [(3, 2), (30, 17)])
def test_two_dimensions_agree_with_scipy(shape):
    random = np.random.default_rng(shape)
    axes, z = [np.cumsum(random.uniform(0.1, 1, size)) for size in shape], random.normal(size=shape)
    low, high = np.array([[it[0], it[-1]] for it in axes]).T
    wide = low + random.uniform(-0.5, 1.5, (60, 2)) * (high - low)
    inside, linear = np.clip(wide, low, high), RegularGridInterpolator(axes, z, bounds_error=False, fill_value=None)
    assert surface(*axes, z, LINEAR, EXTEND)(wide) == approx(linear(wide))
    assert surface(*axes, z, LINEAR, HOLD)(wide) == approx(linear(inside))
    assert surface(*axes, z, LINEAR, PERIODIC, False)(wide) == approx(linear(low + (wide - low) % (high - low)))
    cells = tuple(np.searchsorted(axis, own, "right") - 1 for axis, own in zip(axes, inside.T, strict=True))
    assert surface(*axes, z, CONSTANT, HOLD)(wide) == approx(z[cells])
    is_inside = (wide == inside).all(axis=1)
    assert surface(*axes, z, CONSTANT, EXTEND)(wide) == approx(np.where(is_inside, z[cells], linear(wide)))
    assert surface(*axes, z, CONSTANT, EXTEND)(inside) == approx(z[cells])
    # Akima's surface through a product of two curves is the product of his curves.
    f, g = (random.normal(size=size) for size in shape)
    product = Akima1DInterpolator(axes[0], f)(inside[:, 0]) * Akima1DInterpolator(axes[1], g)(inside[:, 1])
    assert surface(*axes, np.outer(f, g), AKIMA, HOLD)(wide) == approx(product)


@pytest.mark.parametrize("smoothness", [LINEAR, AKIMA, CONSTANT])
def test_an_axis_with_one_knot_does_not_count(smoothness):
    x, y, one = np.array([0.0, 1, 3, 4]), np.array([1.0, 5, 2, 2]), np.ones(1)
    expected = curve(np.column_stack([x, y]), smoothness, EXTEND)([-1, 2, 6])
    assert surface(x, one, y[:, None], smoothness, EXTEND)([(-1, 0), (2, 9), (6, 1)]) == approx(expected)
    assert surface(one, x, y[None], smoothness, EXTEND)([(0, -1), (9, 2), (1, 6)]) == approx(expected)
    assert curve([[1, 7]], smoothness, PERIODIC)([0, 1, 2]) == [7, 7, 7]


def integral(rows, of_time, beyond=HOLD):
    model = Model()
    position, speed = model.state("x")
    model.equal(speed, 1)
    model.equal(model.state("area")[1], model.read(rows, model.flat.time if of_time else position, beyond=beyond))
    return model.compiled()


@SIZES
@pytest.mark.parametrize("of_time", [True, False])
def test_a_narrow_spike_is_never_strided_over(rows, of_time):
    data = [[0, 0], [0.503, 0], [0.503001, 1e6], [0.503002, 0], *([1 + at, 0] for at in range(rows))]
    assert Bench(integral(data, of_time), tick_s=1).run(1)["area"] == approx(1, rel=1e-5)


def test_many_rows_in_a_microsecond_are_no_chatter():
    data = [[1e-8 * at, 1e6 * (at % 2)] for at in range(201)]
    assert Bench(integral(data, of_time=False)).run(0.1)["area"] == approx(1, rel=1e-4)


def test_the_kernels_do_not_grow_with_the_rows_and_only_a_new_row_is_refined():
    small, large = (integral([[at + 0.01, at] for at in range(rows)], True) for rows in (10, 8760))
    assert small.program.functions == large.program.functions
    bench = Bench(large).run(3)
    assert (bench["area"], bench.refinements) == (approx(2.99**2 / 2), 3)


def test_a_crowd_of_instances_reads_its_own_rows():
    bench = Bench(*[integral([[0, 0], [0.3, 3], [0.3, 1], [0.4, 1]], True, PERIODIC)] * 12).run(2)
    assert [bench.values[slots["area"]] for slots in bench.slots] == approx([5 * 0.55] * 12)


@SIZES
def test_a_loop_through_a_table_is_solved(rows):
    x = np.linspace(0.5, 4, rows)
    model = Model()
    model.equal(model.read(np.column_stack([x, x**3]), model.variable("x")), 2 + 50 * model.flat.time)
    bench = Bench(model.compiled())
    assert [bench.run(it)["x"] for it in (0, 0.5, 1)] == approx(np.interp([2, 27, 52], x**3, x))


@SIZES
def test_a_constraint_is_differentiated_through_a_table(rows):
    x = np.linspace(0, 2, rows)
    model = Model()
    model.equal(
        model.state("x", fixed=False)[0], model.read(np.column_stack([x, np.sin(3 * x)]), model.flat.time, AKIMA)
    )
    assert Bench(model.compiled()).run(1)["der(x)"] == approx(Akima1DInterpolator(x, np.sin(3 * x))(1, nu=1))


def test_a_stiff_state_may_rest_on_a_knot():
    x = np.linspace(-0.7, 1.3, 201)
    model = Model()
    state, rate = model.state("x", 0.35)
    model.equal(rate, -1e7 * model.read(np.column_stack([x, (x - x[100]) * (2 + x)]), state))
    assert Bench(model.compiled()).run(1)["x"] == approx(x[100])


def test_a_constant_argument_gives_a_constant():
    assert float(Model().read([[at, at**2] for at in range(500)], SX(2.5))) == 6.5


@SIZES
def test_forbidden_extrapolation_counts_only_under_its_guard(rows):
    def read(guard):
        model = Model()
        data = [[at / rows, 1] for at in range(rows)]
        model.equal(model.variable("y"), model.read(data, model.flat.time, beyond=FORBID, guard=guard))
        return Bench(model.compiled()).run(2)["y"]

    assert read(FALSE) == 1
    with pytest.raises(FaultError, match="outside its rows"):
        read(TRUE)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[0, 0], [2, 1], [1, 1]], "increase at row 3"), ([[0, np.nan]], "nan in row 1"), ([[0], [1]], "column 2")],
)
def test_unsound_data_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        curve(rows, LINEAR, HOLD)


def test_an_input_that_sweeps_over_a_spike_is_shown_the_spike():
    model = Model()
    model.equal(model.variable("y"), model.read([[at, at == 77] for at in range(200)], model.input("u")))
    machine = Machine(ModelInstance("/M", model.compiled(), {}, {}))
    machine.inputs[:] = origin = np.array([70.5])
    machine.initialise()
    swept = Swept(machine, [0], slice(0, len(machine.state)), {0: 0})
    assert swept.given(0.0, origin, machine.state.copy(), origin, np.array([90.5])) == approx([77])


def test_one_table_feeds_the_next_from_the_start():
    model, x = Model(), np.arange(200.0)
    inner = model.read(np.column_stack([x, x[::-1]]), model.flat.time + 10.5)
    model.equal(model.variable("y"), model.read(np.column_stack([x, x**2]), inner))
    bench = Bench(model.compiled())
    assert [bench.run(until)["y"] for until in (0, 2)] == approx(np.interp([188.5, 186.5], x, x**2))

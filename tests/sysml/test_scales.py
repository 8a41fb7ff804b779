import pytest

from luncosim_sysml import CaseInstances, Evaluator, Model, ModelError, parse_text

STEP = """attribute step : TemperatureDifferenceUnit {
    :>> unitConversion : ConversionByConvention { :>> referenceUnit = K; :>> conversionFactor = 1.25; } }"""
SHIFT = "attribute shift : CoordinateFramePlacement :>> transformation {{ :>> source = {}; :>> origin = {}; }}"
MAPPING = """attribute melting : DefinitionalQuantityValue {{ :>> num = {}; }}
    attribute tie : QuantityValueMapping {{ :>> mappedQuantityValue = melting; :>> referenceQuantityValue = {}; }}
    attribute :>> quantityValueMapping = tie;"""
ICE = "'°C_abs'.temperatureWaterAtFreezingPointInC"
AT_ICE = SHIFT.format("K", "273.15 [K]")
OTHER = f"attribute other : IntervalScale {{ :>> unit = '°C'; {MAPPING.format(10, ICE)} }}"


def kelvins(level, zero, kind="IntervalScale", unit="step"):
    scale = f"attribute <Re> reaumur : {kind} {{ :>> unit = {unit}; {zero} }}"
    text = f"import SI::*; import MeasurementReferences::*; {STEP} {OTHER} {scale} constraint c {{ {level} > 1 [K] }}"
    root, problems = parse_text(f"package P {{ {text} }}", "a.sysml")
    assert problems == []
    world = CaseInstances(Model([root]))
    return Evaluator(world, {}).condition(world.instance_of(root.members[0].members[-1])).operands[0].value


@pytest.mark.parametrize(
    "zero",
    [
        AT_ICE,
        SHIFT.format("'°C_abs'", "0 ['°C_abs']"),
        MAPPING.format(0, ICE),
        MAPPING.format(0.008, "K.temperatureOfWaterAtTriplePointInK"),
        MAPPING.format(0, "other.melting"),
        AT_ICE + MAPPING.format(0, ICE),
    ],
)
def test_a_scale_of_the_model_gives_levels(zero):
    assert kelvins("80 [Re]", zero) == pytest.approx(373.15)
    assert kelvins("-8 [Re]", zero) == pytest.approx(263.15)


@pytest.mark.parametrize(
    "zero",
    [
        "",
        AT_ICE + MAPPING.format(5, ICE),
        SHIFT.format("'°C_abs'", "5 [K]"),
        SHIFT.format("K", "5 ['°C']"),
        SHIFT.format("K", "5"),
        MAPPING.format(0, "K.elsewhere"),
    ],
)
def test_a_scale_whose_zero_is_in_doubt_is_refused(zero):
    with pytest.raises(ModelError, match="has no one zero"):
        kelvins("80 [Re]", zero)


@pytest.mark.parametrize("scale", [{"kind": "LogarithmicScale"}, {"unit": "s"}])
def test_other_scales_are_refused(scale):
    with pytest.raises(ModelError, match="the scale Re is not supported"):
        kelvins("80 [Re]", AT_ICE, **scale)

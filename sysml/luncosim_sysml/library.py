"""Facts about the standard library, which is not shipped: its package names, quantities, units and prefixes."""

import math
import re
from functools import cache

from luncosim_sysml.elements import Element
from luncosim_sysml.tokens import words

PACKAGES = words("""Actions Allocations AnalysisCases AnalysisTooling Attributes Base BaseFunctions BooleanFunctions
    Calculations Cases CausationConnections CauseAndEffect Clocks CollectionFunctions Collections ComplexFunctions
    Connections Constraints ControlFunctions ControlPerformances DataFunctions DerivationConnections
    FeatureReferencingPerformances Flows ISQ ISQAcoustics ISQAtomicNuclear ISQBase ISQCharacteristicNumbers
    ISQChemistryMolecular ISQCondensedMatter ISQElectromagnetism ISQInformation ISQLight ISQMechanics ISQSpaceTime
    ISQThermodynamics ImageMetadata IntegerFunctions Interfaces Items KerML Links MeasurementRefCalculations
    MeasurementReferences Metadata Metaobjects ModelingMetadata NaturalFunctions NumericalFunctions Objects Observation
    OccurrenceFunctions Occurrences ParametersOfInterestMetadata Parts Performances Ports Quantities
    QuantityCalculations RationalFunctions RealFunctions RequirementDerivation Requirements RiskMetadata SI SIPrefixes
    SampledFunctions ScalarFunctions ScalarValues SequenceFunctions ShapeItems SpatialFrames SpatialItems
    StandardViewDefinitions StatePerformances StateSpaceRepresentation States StringFunctions SysML TensorCalculations
    Time TradeStudies Transfers TransitionPerformances Triggers TrigFunctions USCustomaryUnits UseCases
    VectorCalculations VectorFunctions VectorValues VerificationCases Views""")

# Types that say nothing about a unit.
_PLAIN_TYPES = words("""Boolean String Real Rational Integer Natural Positive Complex Number NumericalValue ScalarValue
    DataValue Anything ScalarQuantityValue scalarQuantities VerificationCase
    VerdictKind PassIf SemanticMetadata ConversionByPrefix ConversionByConvention UnitConversion IntervalScale
    QuantityPowerFactor SimpleUnit DerivedUnit MeasurementUnit CoordinateFramePlacement QuantityValueMapping
    DefinitionalQuantityValue""")
# Requirements and constraints of the library, which require nothing themselves.
EMPTY_CHECKS = words("""ConstraintCheck RequirementCheck FunctionalRequirementCheck InterfaceRequirementCheck
    PerformanceRequirementCheck PhysicalRequirementCheck DesignConstraintCheck ConcernCheck""")
# Features that an element inherits from the library without naming it.
IMPLICIT_FEATURES = words("""self this that start done startShot endShot shape num mRef unitConversion quantityDimension
    referenceUnit conversionFactor prefix isExact result verdict subj obj baseType annotatedElement localClock
    envelopingShapes boundingShapes source target""")

# Coherent unit: the quantities measured in it. Each `name` also stands for its types `NameValue` and `NameUnit`.
_QUANTITIES_BY_UNIT = {
    "1": "dimensionOne count mechanicalEfficiency thermalEfficiency strain relativeHumidity dragCoefficient "
    "powerFactor errorProbability lossProbability staticFrictionCoefficient kineticFrictionFactor massFraction",
    "m": "length width breadth height depth altitude thickness diameter radius pathLength arcLength distance "
    "radialDistance radiusOfCurvature wavelength",
    "s": "duration time period periodDuration timeConstant timeInstant",
    "kg": "mass",
    "K": "thermodynamicTemperature temperature celsiusTemperature temperatureDifference dewPointTemperature",
    "A": "electricCurrent",
    "mol": "amountOfSubstance",
    "cd": "luminousIntensity",
    "m2": "area",
    "m3": "volume",
    "1/m": "curvature",
    "rad": "angularMeasure planeAngle rotationalDisplacement angularDisplacement phaseAngle phaseDifference",
    "sr": "solidAngularMeasure",
    "m/s": "speed velocity",
    "m/s2": "acceleration",
    "rad/s": "angularVelocity angularFrequency",
    "rad/s2": "angularAcceleration",
    "Hz": "frequency rotationalFrequency clockFrequency",
    "kg/m3": "massDensity density",
    "kg.m2": "momentOfInertia",
    "N.s": "momentum impulse",
    "N": "force",
    "N.m.s": "angularMomentum angularImpulse",
    "N.m": "torque momentOfForce",
    "Pa": "pressure gaugePressure stress normalStress shearStress modulusOfElasticity",
    "Pa.s": "dynamicViscosity viscosity",
    "W": "power mechanicalPower electricPower activePower apparentPower heatFlowRate radiantFlux carrierPower",
    "J": "energy potentialEnergy kineticEnergy mechanicalEnergy mechanicalWork work heat latentHeat internalEnergy "
    "enthalpy activeEnergy radiantEnergy",
    "kg/s": "massFlowRate massChangeRate",
    "m3/s": "volumeFlowRate",
    "W/m2": "densityOfHeatFlowRate irradiance",
    "W/(m.K)": "thermalConductivity",
    "W/(m2.K)": "coefficientOfHeatTransfer",
    "K/W": "thermalResistance",
    "W/K": "thermalConductance",
    "J/K": "heatCapacity entropy",
    "J/(kg.K)": "specificHeatCapacity",
    "J/kg": "specificEnergy specificEnthalpy",
    "C": "electricCharge",
    "V": "electricPotential electricPotentialDifference voltage electricTension sourceVoltage",
    "V/m": "electricFieldStrength",
    "F": "capacitance",
    "T": "magneticFluxDensity",
    "Wb": "magneticFlux",
    "H": "inductance",
    "Ohm": "resistance impedance reactance",
    "S": "conductance admittance",
    "lm": "luminousFlux",
    "lx": "illuminance",
    "Gy": "absorbedDose",
    "Sv": "doseEquivalent",
    "dB": "soundPressureLevel soundPowerLevel",
    "bit": "storageCapacity storageSize",
    "bit/s": "binaryDigitRate bitRate transferRate",
}
QUANTITY_UNITS = {name: unit for unit, names in _QUANTITIES_BY_UNIT.items() for name in names.split()}

# SysML's names for a unit, then how luncosim_core.units spells it.
_UNIT_ROWS = """one=1; m|metre=m; g|gram=g; kg|kilogram=kg; s|second=s; A|ampere=A; K|kelvin=K; mol|mole=mol
    cd|candela=cd; B|byte|o|octet=byte; bit=bit; Bq|becquerel=Bq; C|coulomb=C; dB|decibel=dB; F|farad=F; Gy|gray=Gy
    H|henry=H; Hz|hertz=Hz; J|joule=J; lm|lumen=lm; lx|lux=lx; N|newton=N; Pa|pascal=Pa; rad|radian=rad; S|siemens=S
    sr|steradian=sr; Sv|sievert=Sv; T|tesla=T; V|volt=V; W|watt=W; Wb|weber=Wb; \u03a9|\u2126|ohm=Ohm; d|day=d; h|hour=h
    min|minute=min; L|litre=L; tonne|metric ton=tonne; ua|astronomical unit=au; eV|electronvolt=eV; °|degree=deg
    ′|arcmin=arcmin; ″|arcsec=arcsec; nm|nanometre=nm; mm|millimetre=mm; cm|centimetre=cm; km|kilometre=km
    mL|millilitre=mL; mN|millinewton=mN; kJ|kilojoule=kJ; MJ|megajoule=MJ; GJ|gigajoule=GJ; kW|kilowatt=kW
    metre per second=m/s; kilometre per hour=km/h; metre squared=m2; metre cubed=m3; newton metre=N.m; watt hour=Wh
    °C|degree celsius (temperature difference)=°C; °F|degree Fahrenheit (temperature difference)=°F
    °R|degree Rankine=degR; in|inch=inch; ft|foot=ft; yd|yard=yd; mi|mile=mi; nmi|NM|mile, nautical=nmi; knot=knot
    mph|mile per hour=mph; foot per second=ft/s; lb|pound (avoirdupois)=lb; oz|ounce (avoirdupois)=oz; slug=slug
    lbf|pound-force=lbf; ozf=ozf; kip=kip; psi|pound-force per square inch|pound-force per square inch (psi)=psi
    hp=hp; gal|gallon (US)=gal; Btu|Btu_IT=Btu; inHg=inHg"""
_ROWS = [row.strip().split("=") for row in re.split("[;\n]", _UNIT_ROWS)]
UNITS = {name: spelling for names, spelling in _ROWS for name in names.split("|")}
TEMPERATURE_SCALES = {"°C_abs": "°C", "degree celsius (absolute temperature scale)": "°C"}
TEMPERATURE_SCALES |= {"°F_abs": "°F", "degree fahrenheit (absolute temperature scale)": "°F"}
# The definitional values that a model's own scale can be mapped to, in kelvins.
TEMPERATURE_POINTS = {
    ("K", "temperatureOfWaterAtTriplePointInK"): 273.16,
    ("°C", "temperatureWaterAtFreezingPointInC"): 273.15,
}
# Not in the library, but with one meaning only, so understood where a model does not define them.
CUSTOMARY_UNITS = words("""% bar rpm ms us mg mA mV kV mW MW kN MN kPa MPa kHz MHz GHz mrad Wh kWh Ah mAh
    deg rev mdeg urad g_n degC degF Nm Nms mNm mbar hPa uA MWh
    t kbit Mbit Gbit kB MB GB dBm dBW dBi dBHz""")

_SMALL = ("milli", "micro", "nano", "pico", "femto", "atto", "zepto", "yocto")
_LARGE = ("kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta")
_BINARY = ("kibi", "mebi", "gibi", "tebi", "pebi", "exbi", "zebi", "yobi")
PREFIXES = {"centi": 1e-2, "deci": 1e-1, "deca": 1e1, "hecto": 1e2} | {
    name: base**power
    for names, base in ((_SMALL, 1e-3), (_LARGE, 1e3), (_BINARY, 1024.0))
    for power, name in enumerate(names, 1)
}
CONSTANTS = {"pi": math.pi}
FUNCTIONS = words("abs min max sum product sqrt floor round rat sin cos tan cot arcsin arccos arctan isZero")
COLLECTION_FUNCTIONS = words("size isEmpty notEmpty forAll exists collect select reject")
FUNCTIONS |= COLLECTION_FUNCTIONS
_KNOWN = frozenset().union(
    PACKAGES, _PLAIN_TYPES, EMPTY_CHECKS, QUANTITY_UNITS, UNITS, TEMPERATURE_SCALES, PREFIXES, CONSTANTS, FUNCTIONS
)
_TYPE_NAME = re.compile(r"([A-Z]\w*)(?:Value|Unit)")
_COMPOUND_UNIT = re.compile("[⋅/²³⁴⁻]")


@cache
def element(name: str) -> Element:
    """The stand-in for a library element. The library's packages share one flat namespace."""
    return Element("library", name=name)


def find(name: str) -> Element | None:
    known = name in _KNOWN or quantity(name) or _COMPOUND_UNIT.search(name)
    return element(name) if known else None


def has_unlisted_names(package: str) -> bool:
    """Whether a name that nothing else defines may well come from this package."""
    return not package.startswith(("ISQ", "SI", "US", "Scalar")) and not package.endswith("Functions")


def unlisted_type(name: str) -> Element | None:
    """ISQ has many more quantity types than are listed here. Such a type is taken to say nothing about the unit."""
    return element(name) if _TYPE_NAME.fullmatch(name) else None


def quantity(name: str) -> str:
    """`mass` for `mass`, `MassValue` and `MassUnit`; empty for a name that is no listed quantity."""
    match = _TYPE_NAME.fullmatch(name)
    base = match[1][0].lower() + match[1][1:] if match else name
    return base if base in QUANTITY_UNITS else ""

"""The standard methods: worked examples, and the mistakes that other implementations have made."""

from math import inf, isnan, nan

import numpy as np
import pytest

from dgawatch.diagnosis import duval, ratios
from dgawatch.diagnosis.api import diagnose
from dgawatch.settings import Settings, Tuning
from support.gas_samples import ppm

METHODS = ("triangle1", "triangle4", "triangle5", "pentagon1", "pentagon2", "iec60599", "rogers")
# (h2, ch4, c2h6, c2h4, c2h2), the results of METHODS, the centroid and NEI. The first two centroids are published
# (Duval and Lamarre 2014; Cheim, Duval and Haider 2020).
EXAMPLES = [
    ((31, 192, 130, 31, 0), "T1 O - T1 O T1 ND", (-17.30, -9.10), 1.353),
    ((50, 120, 80, 60, 30), "D2 - - T1 C T1 ND", (-7.36, -5.80), 1.402),
    ((29, 204, 264, 17, 0), "T1 O - T1 O T1 ND", (-22.24, -4.26), 1.889),
    ((555, 1050, 489, 3520, 29), "T3 - T3 T3 T3-H T3 T3", (6.29, -18.13), 22.402),
    ((754, 2647, 1127, 2590, 6), "T2 S C T2 C T2 T2", (-3.91, -14.63), 25.997),
    ((2070, 31879, 1127, 38192, 55), "T3 - T3 T3 T3-H T3 T3", (1.39, -25.29), 293.458),
    ((6, 46, 12, 9, 0), "T1 C - T1 C T1 ND", (-13.66, -15.93), 0.251),
    ((2000, 120, 12, 1, 0.2), "PD PD - PD PD PD ND", (-0.24, 29.34), 0.473),
    ((400, 60, 110, 4, 0), "T1 S - S S ND Normal", (-6.32, 21.69), 0.686),
    ((300, 45, 10, 35, 190), "D1 - - D1 D1 D1 ND", (9.69, 17.94), 2.721),
    ((500, 200, 35, 330, 280), "D2 - - D2 D2 D2 D2", (6.39, 3.46), 5.852),
    ((200, 70, 20, 90, 130), "D2 - - D2 D2 D1/D2 D2", (6.87, 7.68), 2.360),
    ((120, 250, 60, 210, 45), "DT - - T3 T3-H ND ND", (-1.58, -11.98), 2.653),
    ((100, 160, 40, 20, 0), "T1 C - T1 O T1 ND", (-9.66, -5.87), 0.815),
    ((110, 220, 150, 25, 0), "T1 S - T1 O T1 ND", (-14.35, -3.43), 1.505),
    ((90, 400, 45, 170, 1), "T2 C T2 T2 C T2 T3", (-7.50, -19.10), 2.378),
    ((60, 150, 170, 100, 0), "T2 S ND T1 O T1 ND", (-11.59, -4.99), 1.695),
    ((40, 120, 160, 240, 2), "T3 - T3 T3 C T2 T2", (-3.40, -9.52), 2.224),
    ((70, 250, 100, 330, 3), "T3 - C T3 C T2 T3", (-1.01, -16.28), 2.855),
    ((50, 80, 22, 20, 0), "T2 C C T1 C T1 ND", (-8.65, -7.34), 0.462),
    ((100, 0, 0, 0, 0), "- - - - - - -", None, 0.000),
    ((100, 50, 0, 0, 0), "PD S - - - - -", None, 0.173),
    ((100, 0, 0, 0, 60), "D1 - - D1 D1 - -", (11.89, 24.70), 0.745),
    ((0, 0, 0, 0, 0), "- - - - - - -", None, 0.000),
]


@pytest.mark.parametrize(("values", "results", "centroid", "nei"), EXAMPLES)
def test_worked_example(values, results, centroid, nei):
    gases = dict(zip(("h2", "ch4", "c2h6", "c2h4", "c2h2"), values))
    methods = diagnose(**gases).methods
    assert [methods[method].result or "-" for method in METHODS] == results.split()
    assert duval.centroid(ppm(**gases)) == (centroid and pytest.approx(centroid, abs=0.006))
    assert ratios.nei_oil(ppm(**gases)) == pytest.approx(nei, abs=0.0006)


def test_triangle_4_has_carbonisation_under_24_percent_ethane():
    assert duval.triangle_4(ppm(h2=30, ch4=46.1, c2h6=23.9)) == "C"
    assert duval.triangle_4(ppm(h2=30, ch4=46, c2h6=24)) == "S"


def test_triangle_5_has_no_hole_at_low_ethane():
    assert duval.triangle_5(ppm(ch4=94, c2h4=5, c2h6=1)) == "O"


def test_triangle_1_has_a_mixed_zone():
    assert duval.triangle_1(ppm(ch4=60, c2h4=32, c2h2=8)) == "DT"


def test_a_border_stays_exact_in_decimal_ppm():
    assert duval.triangle_1(ppm(ch4=2.8, c2h4=0.7, c2h2=0)) == "T2"


@pytest.mark.parametrize("gases", [{}, {"h2": 100}, {"h2": 100, "ch4": 50}, {"c2h6": 9, "c2h2": 9}])
def test_a_pentagon_without_area_has_no_centroid(gases):
    assert duval.centroid(ppm(**dict.fromkeys(("h2", "ch4", "c2h2", "c2h4", "c2h6"), 0) | gases)) is None


@pytest.mark.parametrize("h2", [7, 100, 333, 1000, 12345])
def test_hydrogen_over_a_floor_is_never_rounded_into_a_discharge(h2):
    point = duval.centroid(ppm(h2=h2, ch4=0.1, c2h2=0.1, c2h4=0.1, c2h6=0.1))
    assert duval.zone_at(point, duval.PENTAGON_1_ZONES) in ("PD", "S")


def test_gases_are_passed_by_name_and_methane_is_not_ethane():
    with pytest.raises(TypeError):
        diagnose(31, 192, 130, 31, 0)
    one, other = (diagnose(h2=90, c2h4=170, c2h2=1, ch4=a, c2h6=b) for a, b in ((400, 45), (45, 400)))
    assert (one.methods["pentagon1"].result, other.methods["pentagon1"].result) == ("T2", "S")


def test_a_zero_denominator_is_not_a_zero_ratio():
    assert ratios.ratio(5, 0) == inf
    assert isnan(ratios.ratio(0, 0)) and isnan(ratios.ratio(nan, 0)) and isnan(ratios.ratio(5, nan))
    assert ratios.iec_60599(ppm(h2=50, ch4=200, c2h2=0, c2h4=600, c2h6=0)) == "T3"  # as zero, it would be T1


def test_a_missing_gas_is_not_zero():
    methods = diagnose(h2=50, ch4=200, c2h4=600, c2h6=20).methods
    assert [methods[method].result for method in (*METHODS, "nei")] == [None] * 8


def test_iec_divides_acetylene_by_ethylene_not_hydrogen():
    assert ratios.iec_60599(ppm(h2=1000, ch4=200, c2h2=90, c2h4=30, c2h6=10)) == "D1"


@pytest.mark.parametrize("oil", duval.ETHYLENE_BORDERS)
def test_the_drawn_triangle_is_the_classified_one(oil):
    zones = {zone: tuple(corner[1:] for corner in corners) for zone, corners in duval.triangle_zones(oil).items()}
    for ch4, c2h4, c2h2 in 100 * np.random.default_rng(0).dirichlet([0.6] * 3, 1000):
        assert duval.zone_at((c2h4 + 1e-6, c2h2), zones) == duval.triangle_1(ppm(ch4=ch4, c2h4=c2h4, c2h2=c2h2), oil)


def test_every_centroid_is_in_exactly_one_zone():
    for gases in np.random.default_rng(0).dirichlet([0.5] * 5, 500).tolist():
        point = duval.centroid(gases)
        for zones in (duval.PENTAGON_1_ZONES, duval.PENTAGON_2_ZONES):
            assert sum(bool(duval.zone_at(point, {zone: corners})) for zone, corners in zones.items()) == 1


@pytest.mark.parametrize(
    ("oil", "zone"), [("soybean_ester", "T2"), ("sunflower_ester", "T1"), ("synthetic_ester", "T2"), ("silicone", "T3")]
)
def test_another_fluid_gets_its_triangle_and_no_mineral_oil_method(oil, zone):
    methods = diagnose(ch4=520, c2h4=480, c2h2=0, settings=Settings(defaults=Tuning(oil=oil))).methods
    assert {method: opinion.result for method, opinion in methods.items()} == {"triangle3": zone}


@pytest.mark.parametrize(
    ("gases", "result"),
    [
        (ppm(h2=150, ch4=400, c2h2=0, c2h4=300, c2h6=100), "T"),
        (ppm(h2=2000, ch4=130, c2h2=2, c2h4=3, c2h6=70), "PD"),
        (ppm(h2=500, ch4=200, c2h2=280, c2h4=330, c2h6=35), "D"),
        (ppm(h2=500, ch4=200, c2h2=2, c2h4=330, c2h6=35), "ND"),
        (ppm(h2=15, ch4=40, c2h2=0, c2h4=30, c2h6=10), None),
    ],
)
def test_doernenburg(gases, result):
    assert (ratios.doernenburg(gases) if ratios.doernenburg_applies(gases) else None) == result


@pytest.mark.parametrize(
    ("co", "co2", "words"), [(1200, 3000, "paper probably"), (100, 250, "no sign"), (900, 12000, "mild overheating")]
)
def test_the_carbon_oxide_ratio_counts_only_when_the_gas_is_high(co, co2, words):
    assert words in diagnose(co=co, co2=co2).methods["co2_co"].detail


def test_disagreement_is_shown():
    diagnosis = diagnose(h2=70, ch4=250, c2h6=100, c2h4=330, c2h2=3)
    iec, rogers = diagnosis.methods["iec60599"], diagnosis.methods["rogers"]
    assert {iec.agrees, rogers.agrees} == {True, False}
    assert (rogers if iec.agrees else iec).name in diagnosis.notes[-1]

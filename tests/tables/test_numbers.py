import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgawatch.gases import gas_key
from dgawatch.tables.numbers import CellError, meanings, read_numbers


@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\xa0")]),
)
def test_numbers_are_right_or_called_ambiguous(digits, decimals, marks):
    spelling = str.maketrans(dict(zip(".,", marks)))
    cells = {f"{n / 10**decimals:,.{decimals}f}".translate(spelling): n / 10**decimals for n in digits}
    try:
        assert read_numbers(cells, None) == cells
    except CellError as error:
        assert "could be" in str(error) and decimals in (0, 3)


@given(st.text("0123456789.,<>-+e '", max_size=12))
def test_any_cell_has_meanings_or_none(cell):
    assert all(abs(value) != float("inf") for value in meanings(cell).values())


@pytest.mark.parametrize(
    ("cell", "value"),
    [("< 0,5", 0.25), ("n.d.", 0), ("未检出", 0), ("4.02E+01", 40.2), ("４０．２", 40.2), ("12 ppm", 12), ("−3", -3)],
)
def test_spellings(cell, value):
    assert read_numbers([cell], None) == {cell: value}


def test_gas_keys():
    spellings = {"C₂H₂": "c2h2", "COppm": "co", "CO2ppm": "co2", "carbon_monoxide": "co", "Éthane": "c2h6"}
    spellings |= {"Ethen": "c2h4", "H2O": "moisture", "一氧化碳": "co", "h2_ppm": "h2", "H2OTmp": None, "H2Alm": None}
    spellings |= {"CH4/H2": None, "h2_rate": None, "count": None}
    assert {text: gas_key(text) for text in spellings} == spellings

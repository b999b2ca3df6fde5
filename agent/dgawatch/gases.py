"""Every spelling of a gas: formulas, IEC 61850 SIML objects, and names in six languages."""

import re
import unicodedata
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise

# English, Spanish, Portuguese, French, German and Chinese, as `fold` leaves them.
# "c02" and "c0" are the common slip of a zero for the letter O.
_SPELLINGS = {
    "h2": "h2, hydrogen, hidrogeno, hidrogenio, hydrogene, wasserstoff, 氢气, 氫氣, 氢, 氫",
    "ch4": "ch4, methane, metano, methan, 甲烷",
    "c2h2": "c2h2, acetylene, ethyne, acetileno, etino, acetylen, azetylen, ethin, 乙炔",
    "c2h4": "c2h4, ethylene, ethene, etileno, eteno, ethylen, athylen, aethylen, ethen, 乙烯",
    "c2h6": "c2h6, ethane, etano, ethan, athan, aethan, 乙烷",
    "co": "co, c0, carbon monoxide, monoxido de carbono, monoxido carbono, monoxyde de carbone,"
    " oxyde de carbone, kohlenmonoxid, kohlenmonoxyd, kohlenstoffmonoxid, 一氧化碳",
    "co2": "co2, c02, carbon dioxide, dioxido de carbono, dioxido carbono, bioxido de carbono,"
    " anhidrido carbonico, gas carbonico, dioxyde de carbone, gaz carbonique, kohlendioxid,"
    " kohlendioxyd, kohlenstoffdioxid, 二氧化碳",
    "o2": "o2, oxygen, oxigeno, oxigenio, oxygene, sauerstoff, 氧气, 氧氣, 氧",
    "n2": "n2, nitrogen, nitrogeno, nitrogenio, azoto, azote, stickstoff, 氮气, 氮氣, 氮",
    "moisture": "moisture, h2o, water, mst, humedad, agua, umidade, humidade, eau, humidite,"
    " wasser, wassergehalt, feuchte, feuchtigkeit, 水分, 微水, 含水量",
}
_GAP = r"[\s_.-]*"


def _pattern(spellings: str) -> str:
    patterns = []
    for spelling in sorted(spellings.split(", "), key=len, reverse=True):
        if spelling.isascii():
            # A Latin name is a whole word, except that SIML runs the unit on: H2ppm.
            words = _GAP.join(spelling.split())
            patterns.append(rf"(?<![a-z0-9]){words}(?=ppm|[^a-z0-9]|$)")
        else:
            patterns.append(spelling)
    return "|".join(patterns)


_ANY_GAS = re.compile("|".join(f"(?P<{key}>{_pattern(s)})" for key, s in _SPELLINGS.items()))
_ONLY_A_UNIT = re.compile(r"[\W_]*(ppmv?|[uμ]l/l)?[\W_]*")


def fold(text: str) -> str:
    """Text without case, accents, subscripts or full-width forms, for comparing names."""
    letters = unicodedata.normalize("NFKD", text)
    return "".join(c for c in letters if not unicodedata.combining(c)).casefold().strip()


def gases_in(text: str) -> tuple[set[str], str]:
    """The keys of the gases that a text mentions, and the folded text around them."""
    folded = fold(text)
    keys = {match.lastgroup for match in _ANY_GAS.finditer(folded) if match.lastgroup}
    return keys, _ANY_GAS.sub(" ", folded)


def misspelt_gas(text: str) -> str | None:
    """The key of the gas whose name a text nearly spells, such as `Acetelene (ppm)`."""
    words = re.findall(r"[a-z]{2,}", fold(text))
    names = {name: key for key, spellings in _SPELLINGS.items() for name in spellings.split(", ") if len(name) > 5}
    for phrase in (*map(" ".join, pairwise(words)), *words):
        if close := get_close_matches(phrase, names, n=1, cutoff=0.8):
            return names[close[0]]
    return None


@lru_cache(maxsize=1024)
def gas_key(text: str) -> str | None:
    """The key (`h2` ... `co2`, `o2`, `n2`, `moisture`) of a text that names just one gas in ppm."""
    keys, rest = gases_in(text)
    return keys.pop() if len(keys) == 1 and _ONLY_A_UNIT.fullmatch(rest) else None

"""What a column's heading means, in English, Spanish, Portuguese, French, German or Chinese."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from functools import lru_cache

from dgawatch.gases import fold, gases_in
from dgawatch.readings import EXTRAS
from dgawatch.tables.dates import fixed_zone


def _words(words: str) -> re.Pattern[str]:
    """Any of the patterns: a Latin one as a whole word, a Chinese one anywhere."""
    return re.compile("|".join(rf"(?<![a-z]){w}(?![a-z])" if w.isascii() else w for w in words.split()))


# Columns that mention a gas without being its concentration.
_DERIVED = _words(
    r"rates?\d* ro[cf] trend slope delta δ diff\w* change increase ratios? limits? alarms? alm wrn warn\w* caution"
    r" threshold status state quality flags? units? method uncertainty temp\w* tmp flow saturation rs rh aw"
    r" relative? relativa activity dew paper pap air forecast predicted min max std\w* sd tasa taxa taux limite"
    r" alarm[ae] estado grenzwert relacion relacao rapport 速率 增量 增长 比值 注意值 报警 状态 化合物 温度"
    r" \d+.?(days?|hours?|weeks?|months?) daily weekly monthly"
    r" per (ppmv?|l).?/.?(d|days?|dia|jour|tag|h|hrs?|w|week|mo|month|y|yr|year|a|\d+.?[a-z]+) /[天日月年]"
)
_AVERAGE = _words("avg average mean median promedio media moyenne mittel mittelwert 平均值?")
_UNIT = _words(r"ppm[vw]? [uμ]l.?/.?l [uμ]l.l mg/kg [uμ]g/g ml/m3 v/v")
_FILLER = _words(
    "phase fase gas gases gaz dissolved in oil en em im de content conc concentration value val reading level"
    " result measured concentracion concentracao valor teneur gehalt disuelto dissolvido dissous dga"
    " siml\\d* mx mag instmag 含量 浓度 相"
)
_SCALES = {"ppb": 0.001, "nl/l": 0.001, "ml/l": 1000.0, "%": 10_000.0}
_FOREIGN_UNIT = re.compile(r"[a-zμ]+\d?/[a-zμ]+\d?")

_TIME = _words(
    r"date\w* time(.?stamp)?s? stamp ts epoch when day sampled taken utc fecha\w* hora\w* hour data datahora heure"
    r" horodatage \w*datum \w*zeit(punkt|stempel)? 日期 时间 時間 时刻"
)
_SAMPLING = _words(
    r"sampl\w* taken collect\w* measur\w* \w*muestr\w* toma \w*amostr\w* coleta prelev\w* \w*nahme\w* mess\w*"
    r" 取样 采样 采集 监测"
)
_OFFICE = _words(
    r"report\w* receiv\w* analys\w* analis\w* test\w* ensa[yi]o informe recep\w* receb\w* eingang\w* bericht\w*"
    r" export\w* arriv\w* upload\w* 报告 分析 试验 收样"
)
_NOT_A_STAMP = _words(
    r"next due last previous manufactur\w* install\w* commission\w* fabric\w* prox\w* zone elapsed run quality"
    r" source type 投运 出厂 下次"
)
_NUMBERED = r"( ?(name|id|no|nr|num|number|nummer|tag|code))?"
_OF = r"((nombre|nome|nom|id|codigo|no?|nr|numero) ((del?|do|du|de l) )?)?"
# In each list, an earlier pattern is a better claim to the role than a later one.
_ROLES = {
    "name": [
        _OF + "(transformer|transformador|transformateur|transformator|trafo|transfo|xfmr|tx)" + _NUMBERED,
        "(主变|变压器|變壓器|设备|設備)(名称|编号|名稱)?",
        _OF + "(asset|equip|equipment|apparatus|equipo|equipamento|equipement|activo|ativo|anlage|gerat)" + _NUMBERED,
        "(unit|unidad|unidade|unite|einheit)" + _NUMBERED,
        "(device|name|designation|nombre|nome|nom|bezeichnung|名称)" + _NUMBERED,
    ],
    # These name the transformer only where a file has several of them and no better column.
    "identity": [
        "(transformer |equipment )?serial" + _NUMBERED + "|s n|(n|no|numero) de serie|seriennummer",
        "(monitor|location|bank|tag)" + _NUMBERED,
    ],
    "tank": ["(tank|phase|fase|compartment|cuba|cuve|tanque|kessel|相别|相位)" + _NUMBERED],
    "station": ["(substation|station|site|subestacion|subestacao|poste|umspannwerk|变电站)" + _NUMBERED],
    "sample": ["(sample|muestra|amostra|echantillon|probe|case|样品|样品编号)" + _NUMBERED, "id|no|nr|编号|序号"],
    "source": ["source|fuente|fonte|origen|origem|quelle|来源|数据来源"],
    "value": [
        "(value|result|reading|concentration|amount|measurement|valor|resultado|valeur|resultat|(mess)?wert|ergebnis"
        "|数值|值|浓度|含量|结果)( pp[mb]v?| [uμnm]l l)?|ppm"
    ],
    "clock": ["(time|hour|hora|heure|uhrzeit|zeit|时间|时刻)( utc| local| hhmm)?"],
    "half day": ["am pm"],
    "zone": ["time ?zone|tz|utc offset|zona horaria|fuso horario|fuseau horaire|zeitzone|时区"],
    "unit": ["units?|uom|unidad(es?)?|unites?|einheit|单位"],
}


@dataclass(frozen=True)
class GasHeading:
    key: str
    tank: str = ""
    scale: float = 1.0  # to ppm
    unit_problem: str = ""
    second_best: bool = False  # an average or a percentage: used only if there is no plain column


@dataclass(frozen=True)
class TimeHeading:
    rank: tuple[int, bool]  # lower is better: when the oil was drawn, then any time, then paperwork
    zone: tzinfo | None


def slug(text: str) -> str:
    """A tank's label as it stands in a name: `YELLOW PHASE:` gives `yellow`."""
    return "-".join(re.findall(r"[^\W_]+", _FILLER.sub(" ", fold(text))))


def _spaced(heading: str) -> str:
    return fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b|UTC\b)", " ", heading))


@lru_cache(maxsize=4096)
def gas_heading(heading: str) -> GasHeading | None:
    """The gas, tank and unit of a heading such as `Red: Hydrogen (ppm)` or `T1_C2H2`."""
    if len(heading) > 200:
        return None
    tank, _, tail = heading.rpartition(":")
    keys, rest = gases_in(tail)
    if not keys:
        tank = ""
        keys, rest = gases_in(heading)
    if len(keys) != 1 or _DERIVED.search(rest):
        return None
    key = keys.pop()
    rest, averaged = _AVERAGE.subn(" ", _UNIT.sub(" ", rest))
    unit = next((unit for unit in _SCALES if unit in rest), "")
    problem = ""
    if unit == "%" and key == "moisture":
        return None  # relative saturation
    if unit == "%" and key not in EXTRAS:
        problem = "is in %, which may be a share of the gas or of the oil"
    elif unit:
        rest = re.sub(rf"(vol\.?[ -]?)?{unit}( ?vol)?", " ", rest)
    elif foreign := re.search(rf"[(\[] ?({_FOREIGN_UNIT.pattern})", rest):
        problem = f"is in {foreign[1]}"
    label = slug(f"{tank} {rest}")
    return GasHeading(key, label, _SCALES.get(unit, 1.0), problem, bool(averaged or problem or unit == "%"))


def is_unit(cell: str) -> bool:
    text = fold(cell).strip("()[] ")
    return bool(_UNIT.fullmatch(text) or text in _SCALES or _FOREIGN_UNIT.fullmatch(text))


@lru_cache(maxsize=4096)
def time_heading(heading: str) -> TimeHeading | None:
    text = _spaced(heading)
    if not _TIME.search(text) or _NOT_A_STAMP.search(text):
        return None
    named = re.search(r"(?<![a-z])(utc|gmt)( ?[-+]\d[\d:]*)?(?![a-z])", text)
    zone = fixed_zone(named[0]) if named else None
    kind = 0 if _SAMPLING.search(text) and not _OFFICE.search(text) else 2 if _OFFICE.search(text) else 1
    return TimeHeading((kind, zone is None), zone)


@lru_cache(maxsize=4096)
def claim(heading: str, role: str) -> int | None:
    """How good a heading's claim to a role is (0 is best), or None if it has none."""
    text = " ".join(re.findall(r"[^\W_]+", _spaced(heading)))
    return next((rank for rank, pattern in enumerate(_ROLES[role]) if re.fullmatch(pattern, text)), None)


def header_score(row: list[str]) -> int:
    """How much a row looks like a header: the count of cells that name a gas, a time or a value."""
    cells = [cell for cell in row if 0 < len(cell) <= 200]
    return sum(bool(gas_heading(cell) or time_heading(cell) or claim(cell, "value") is not None) for cell in cells)

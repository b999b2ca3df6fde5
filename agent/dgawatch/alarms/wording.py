"""Each alarm in plain words: what happened, what it probably is, and what to do."""

from collections.abc import Iterable
from typing import Any

from dgawatch.alarms.lifecycle import Words
from dgawatch.alarms.outlook import Outlook
from dgawatch.diagnosis.limits import Levels
from dgawatch.diagnosis.result import CAUSE_NAMES, Diagnosis
from dgawatch.gassing.episode import Episode
from dgawatch.payloads import AlarmKind
from dgawatch.readings import (
    CARE,
    DAY,
    FAULT_GASES,
    GAS_NAMES,
    GASES,
    HOUR,
    STATES,
    Cause,
    Ppm,
    by_gas,
    iso,
)

DISCHARGES = ("D1", "D2")
KEEP_AWAY = "Keep people away from the transformer, check its protection and gas relay, and call the duty engineer."
ADVICE: dict[Cause | None, str] = {
    "PD": "Confirm with a laboratory sample, and plan a partial discharge survey.",
    "D1": "Review the protection records and the tap changer's operations, and plan electrical tests.",
    "D2": "Review the protection records and through-faults, and plan electrical tests.",
    "T1": "Check the load and the cooling, and confirm with a laboratory sample.",
    "T2": "Check the load and the cooling, confirm with a laboratory sample, and look for a bad joint or contact.",
    "T3": "Consider reducing the load, confirm with a laboratory sample, and look for a bad joint or core earth.",
    "paper": "Check the load and the cooling, and have the oil tested for furans.",
    "co2": "Check the load, the cooling and the breather, and have the oil tested for furans.",
    None: "Confirm with a laboratory sample.",
}
CLEARED: dict[AlarmKind, str] = {
    "gassing": "Gas is no longer rising, beyond a healthy unit's drift.",
    "condition": "The gas levels are within their limits.",
    "forecast": "No state graver than the present one is forecast.",
    "monitor": "The monitor is working again.",
}


def ppm_text(value: float) -> str:
    return f"{value:.0f}" if value >= 20 else f"{value:.1f}"


def span_text(seconds: float) -> str:
    if seconds < 1.5 * HOUR:
        return f"{max(seconds / 60, 1):.0f} min"
    return f"{seconds / HOUR:.0f} h" if seconds < 2 * DAY else f"{seconds / DAY:.0f} days"


def sentence(parts: Iterable[str]) -> str:
    *first, last = parts
    text = f"{', '.join(first)} and {last}" if first else last
    return text[0].upper() + text[1:]


def likely(cause: Cause | None, confidence: float | None) -> str:
    if cause is None or confidence is None:
        return "The gases do not name a cause."
    return f"Likely cause: {CAUSE_NAMES[cause]} ({min(confidence, 0.99):.0%} confident)."


def advice(cause: Cause | None, discharging: bool) -> str:
    return KEEP_AWAY if discharging else ADVICE[cause]


def gassing(episode: Episode, time: int, remarks: list[str], evidence: dict[str, Any]) -> Words:
    rise, seconds = episode.rise, min(time, episode.risen) - episode.onset
    base, now = episode.base, episode.now
    errors = {gas: rise[gas] / episode.error[gas] for gas in FAULT_GASES if rise[gas] == rise[gas]}
    ranked = sorted(errors, key=errors.__getitem__, reverse=True)
    parts = [
        f"{GAS_NAMES[gas]} {'' if place else 'rose '}from {ppm_text(base[gas])} to {ppm_text(now[gas])} ppm"
        for place, gas in enumerate(ranked)
        if place == 0 or errors[gas] > 2
    ]
    limit = f"passes dgawatch's limit of {episode.rule}" if episode.rule else "is more than this unit's ordinary change"
    said = [f"{sentence(parts or ['gas rose'])} in {span_text(seconds)}.", f"That {limit}."]
    said += [likely(episode.cause, episode.confidence), episode.note, *remarks]
    facts = {
        "from": by_gas(episode.base),
        "to": by_gas(episode.now),
        "rise": by_gas(tuple(max(x, 0) for x in rise[:5])),
        "onset": iso(episode.onset),
        "confidence": episode.confidence,
        "confirmed": episode.confirmed,
    }
    return Words(" ".join(filter(None, said)), advice(episode.cause, episode.arcing), facts | evidence)


def condition(ppm: Ppm, severity: int, levels: Levels, diagnosis: Diagnosis, discharging: bool) -> Words:
    limits = levels.rows[severity - CARE].tolist()
    shares = {gas: share for gas, (x, limit) in enumerate(zip(ppm, limits)) if (share := x / limit) == share}
    over = [gas for gas, share in shares.items() if share > 1]
    named, side = (over, "over") if over else ([max(shares, key=shares.__getitem__)], "near")
    parts = [f"{GAS_NAMES[gas]} is {ppm_text(ppm[gas])} ppm, {side} the limit of {limits[gas]:.5g}" for gas in named]
    source = "; ".join(dict.fromkeys(levels.sources[severity - CARE][gas] for gas in named))
    message = f"{sentence(parts)} ({STATES[severity]} level, {source})."
    facts = {"gases": by_gas(ppm), "limits": {GASES[gas]: limits[gas] for gas in named}, "source": source}
    return _diagnosed(message, diagnosis, discharging, facts)


def forecast(outlook: Outlook, time: int, levels: Levels, diagnosis: Diagnosis, discharging: bool) -> Words:
    ppm, state, days, crossings = outlook.ppm, outlook.ahead.state, outlook.ahead_days, outlook.crossings
    date = iso(time + days * DAY)[:10]
    said = [f"Heading for {STATES[state]} by about {date} ({levels.source})."]
    for gas, crossing in crossings.items():
        if crossing.days is not None:
            name, now = GAS_NAMES[GASES.index(gas)].capitalize(), ppm_text(ppm[GASES.index(gas)])
            latest = crossing.latest or "over 30"
            when = f"{crossing.days} day{'s' * (crossing.days > 1)} ({crossing.earliest} to {latest})"
            said.append(f"{name}, now {now} ppm, should pass {crossing.limit:.4g} in {when}.")
    limits = {gas: crossing.model_dump() for gas, crossing in crossings.items()}
    facts = {"state": STATES[state], "date": date, "days": days, "limits": limits}
    return _diagnosed(" ".join(said), diagnosis, discharging, facts)


def monitor(problems: dict[str, str], under_fault: bool, sisters: list[str]) -> Words:
    first, *others = problems.values()
    lead = "Check this monitor" if set(problems) == {"clock"} else "Do not trust this monitor"
    said = [f"{lead}: {first[0].lower()}{first[1:]}", *others]
    if sisters:
        said.append(f"It also serves {', '.join(sisters)}.")
    if under_fault:
        said.append("A gas fault stands on this transformer and is no longer being watched.")
    todo = "Check the monitor's power, oil flow, calibration, clock and link. Standing gas alarms stay as they are."
    return Words(" ".join(said), todo, {"problems": sorted(problems), "sisters": sisters})


def cleared(kind: AlarmKind, message: str, degassed: bool) -> str:
    return f"{'The oil has been degassed.' if degassed else CLEARED[kind]} It had said: {message}"


def _diagnosed(message: str, diagnosis: Diagnosis, discharging: bool, facts: dict[str, Any]) -> Words:
    message = f"{message} {likely(diagnosis.cause, diagnosis.confidence)}"
    discharging = discharging or diagnosis.cause in DISCHARGES
    return Words(message, advice(diagnosis.cause, discharging), facts | {"confidence": diagnosis.confidence})

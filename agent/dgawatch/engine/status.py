"""A transformer's present state, for its retained topic and the console."""

from typing import Literal

from dgawatch.engine.annunciation import GAS_ALARMS, carrier, describe
from dgawatch.engine.unit import Unit
from dgawatch.gassing.episode import difference
from dgawatch.payloads import ALARMS, SEVERITIES, MonitorHealth, Status
from dgawatch.readings import C2H2, C2H4, CH4, CO, DAY, H2, HOUR, NO_PPM, STATES, Ppm, by_gas, moment

EARLY_S = 14 * DAY  # for which the weekly rate still holds an episode's first jump


def status(unit: Unit) -> Status:
    state, latest = unit.state, unit.state.latest
    ppm = latest.ppm if latest else NO_PPM
    # The day's filtered reading, so that the diagnosis holds still and costs little; on a first day, the level.
    judged = state.outlook.ppm if any(x == x for x in state.outlook.ppm) else state.screen.steps.level
    diagnosis = unit.diagnose(judged) if any(x == x for x in judged) else None
    worst = max(GAS_ALARMS[:2], key=unit.standing)
    grade = unit.standing(worst)
    if unit.trusted:
        grade = max(grade, state.outlook.present.state)
    watched = latest is not None and unit.trusted and "out_of_service" not in state.holds
    return Status(
        site=unit.context.settings.site,
        transformer=unit.name,
        time=moment(latest.time) if latest else None,
        gases=by_gas(ppm),
        state=STATES[grade] if grade or watched else "unknown",
        cause=state.alarms[worst].cause if unit.standing(worst) else diagnosis.cause if diagnosis and grade else None,
        rates=by_gas(_rates(unit, ppm), 3),
        diagnosis=diagnosis,
        aging=diagnosis.aging if diagnosis else None,
        monitor=_health(unit, ppm),
        alarms=[*filter(None, (describe(unit, kind) for kind in ALARMS)), *state.unresolved],
        levels=dict(zip(SEVERITIES, map(by_gas, (unit.levels.care, unit.levels.fault, unit.levels.danger)))),
        levels_source=unit.levels.source,
        limits=state.outlook.crossings,
        forecast_errors=state.track.summary(),
        commissioned=unit.name in unit.context.settings.transformers,
        baseline=moment(state.baseline) if state.baseline else None,
        holds=state.holds,
        lab=state.lab,
    )


def _rates(unit: Unit, ppm: Ppm) -> Ppm:
    """Over about a week. Early in an episode, over about two days, or since its onset if that is later."""
    detector, latest = unit.state.detector, unit.state.latest
    rates, episode = detector.rate, detector.episode
    if episode and latest and not episode.frozen and latest.time - episode.onset < EARLY_S:
        since, rise, day = episode.onset, episode.rise, latest.time // DAY - 2
        if day * DAY > since and (then := unit.window.series.between(day, day)).count.any():
            since, rise = day * DAY + DAY // 2, difference(ppm, tuple(then.median[0].tolist()))
        rates = tuple(x * DAY / max(latest.time - since, HOUR) for x in rise)
    return tuple(rate if x == x else x for rate, x in zip(rates, ppm))


def _health(unit: Unit, ppm: Ppm) -> MonitorHealth:
    problems, sister = unit.problems, carrier(unit)
    quality: Literal["good", "suspect", "stale", "unknown"] = "good" if unit.trusted else "suspect"
    if unit.state.latest is None:
        quality = "unknown"
    elif problems.keys() & {"silent", "link", "imported"}:
        quality = "stale"
    return MonitorHealth(
        quality=quality,
        problems=list(problems.values()),
        cadence_s=unit.cadence_s if unit.state.latest else None,
        gases=list(by_gas(ppm)),
        cannot_know=_blind_spots(ppm) if unit.state.latest else [],
        reported_on=sister.name if sister and problems and not unit.standing("monitor") else None,
    )


def _blind_spots(ppm: Ppm) -> list[str]:
    missing = {gas for gas, x in enumerate(ppm) if x != x}
    spots = {
        "Without methane, ethylene and acetylene it cannot name a fault.": missing & {CH4, C2H4, C2H2},
        "Without acetylene it may miss early arcing.": C2H2 in missing,
        "Without hydrogen it may miss partial discharge.": H2 in missing,
        "Without carbon monoxide it says nothing of the paper.": CO in missing,
    }
    return [spot for spot, applies in spots.items() if applies]

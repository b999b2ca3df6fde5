"""Diagnosis for notebooks, and for files of laboratory samples."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from math import isnan, nan
from os import PathLike
from pathlib import Path

from dgawatch.diagnosis.ieee import History
from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.diagnosis.ratios import ratio
from dgawatch.diagnosis.result import Diagnosis
from dgawatch.errors import InputError
from dgawatch.readings import DAY, EXTRAS, GASES, MOST_PPM, Ppm, moment
from dgawatch.settings import Settings
from dgawatch.settings.loading import load_settings
from dgawatch.tables.reader import Sample

DEFAULTS = Settings()


def diagnose(
    *,
    h2: float | None = None,
    ch4: float | None = None,
    c2h2: float | None = None,
    c2h4: float | None = None,
    c2h6: float | None = None,
    co: float | None = None,
    co2: float | None = None,
    o2: float | None = None,
    n2: float | None = None,
    transformer: str | None = None,
    settings: Settings | str | PathLike[str] | None = None,
) -> Diagnosis:
    """Diagnose one sample, in ppm. Leave out a gas that was not measured, or pass NaN; zero means none was found.

    `transformer` picks that unit's tuning from `settings`, which may be a site file's path. Impossible values raise
    InputError, a ValueError.
    """
    if isinstance(settings, str | PathLike):
        settings = load_settings(Path(settings))
    sample = typed_sample((h2, ch4, c2h2, c2h4, c2h6, co, co2, o2, n2), transformer)
    return next(diagnose_samples([sample], settings_for(transformer, settings or DEFAULTS)))


def typed_sample(values: Sequence[float | None], transformer: str | None) -> Sample:
    """From the seven gases, then oxygen and nitrogen."""
    ppm = tuple(nan if value is None else float(value) for value in values)
    return Sample(0, transformer or "", None, ppm[: len(GASES)], ppm[len(GASES) :], {})


def settings_for(transformer: str | None, settings: Settings) -> Settings:
    """The settings, with that unit's tuning for every sample."""
    if transformer is None:
        return settings
    if transformer not in settings.transformers:
        raise InputError(f"the site file has no transformer {transformer!r}")
    return settings.model_copy(update={"defaults": settings.tuning(transformer), "transformers": {}})


def diagnose_samples(samples: Sequence[Sample], settings: Settings, file: Path | None = None) -> Iterator[Diagnosis]:
    """One diagnosis for each, in order. All are checked before the first is given."""
    for sample in samples:
        if problem := impossible(sample):
            raise InputError(f"{file}, line {sample.line}: {problem}" if file else problem)
    diagnoser, histories = load_diagnoser(settings), _histories(samples)
    for row, sample in enumerate(samples):
        tuning = settings.tuning(sample.name)
        taken = datetime.now(UTC) if sample.time is None else moment(sample.time)
        levels = diagnoser.levels(tuning, taken.year, ratio(*sample.extras[:2]))
        yield diagnoser.diagnose(sample.ppm, levels, tuning, histories.get(row, ()))


def impossible(sample: Sample) -> str | None:
    """Why no oil can hold this sample's gases, if so."""
    for gas, value in zip(GASES + EXTRAS[:2], sample.ppm + sample.extras):
        if value < 0 or value > MOST_PPM:
            return f"{gas} must be between 0 and {MOST_PPM:,} ppm, not {value:g}"
    return "no gas was given" if all(map(isnan, sample.ppm)) else None


def _histories(samples: Sequence[Sample]) -> dict[int, History]:
    """By row, the same unit's five samples before it. A day counts once, since a copy confirms no trend."""
    dated = sorted((sample.time, row) for row, sample in enumerate(samples) if sample.name and sample.time is not None)
    recent: dict[str, dict[int, Ppm]] = {}
    histories: dict[int, History] = {}
    for time, row in dated:
        today, sample = time // DAY, samples[row]
        earlier = [(day, ppm) for day, ppm in recent.get(sample.name, {}).items() if day < today][-5:]
        histories[row] = [(today - day, ppm) for day, ppm in earlier]
        recent[sample.name] = dict([*earlier, (today, sample.ppm)])
    return histories

"""Compares a monitor with the laboratory."""

from dgawatch.readings import GAS_NAMES, Ppm

# Monitors and laboratories are each good to about 15%, often only 30%, and far worse near zero (CIGRE TB 783).
SHARE = 0.35
LEAST_PPM: Ppm = (15, 10, 2, 10, 15, 30, 300)


def disagreeing(lab: Ppm, monitor: Ppm) -> list[int]:
    return [gas for gas, (a, b) in enumerate(zip(lab, monitor)) if abs(a - b) > LEAST_PPM[gas] + SHARE * max(a, b)]


def drift(lab: Ppm, monitor: Ppm, gases: list[int]) -> str:
    pairs = ", ".join(f"{GAS_NAMES[gas]} {monitor[gas]:.4g} against {lab[gas]:.4g} ppm" for gas in gases)
    return f"It disagrees with the laboratory: {pairs}."

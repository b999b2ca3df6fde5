"""Why gases fell: treatment of the oil takes them all, a failing monitor only some."""

from dgawatch.readings import CO, CO2, Ppm

MUCH_PPM: Ppm = (8, 8, 2, 4, 12, 20, 600)  # less than this cannot be seen to fall: air alone leaves 400 of CO2


def _shares(before: Ppm, now: Ppm) -> dict[int, float]:
    return {gas: x / then for gas, (then, x, much) in enumerate(zip(before, now, MUCH_PPM)) if then > much and x == x}


def degassed(before: Ppm, now: Ppm) -> bool:
    """Whether every gas that there was much of has lost most of it. One gas alone cannot show that."""
    shares = _shares(before, now)
    # Without CO2 to show it, a monitor that reads low looks the same.
    if before[CO2] <= MUCH_PPM[CO2] and now[CO2] > 0.6 * before[CO2]:
        return False
    return len(shares) >= 2 and all(share < (0.6 if gas == CO2 else 0.5) for gas, share in shares.items())


def under_reads(before: Ppm, now: Ppm) -> bool:
    deep = [share for gas, share in _shares(before, now).items() if share < 0.3 and gas <= CO]
    return (len(deep) >= 2 or min(deep, default=1) < 0.1) and not degassed(before, now)


def collapsed(before: Ppm, now: Ppm) -> bool:
    """For either reason."""
    return now[CO] < 0.5 * before[CO] or degassed(before, now) or under_reads(before, now)

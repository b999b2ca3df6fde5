"""CPU time of a forecast and of a refit, beside statsforecast's AutoETS, on simulated series."""

import sys
from pathlib import Path
from time import process_time

from statsforecast.models import AutoETS
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))

from dgawatch.forecasting.loading import load_forecaster
from dgawatch.forecasting.refit import refit
from dgawatch.settings import Settings
from support.series import quiet, series_of


def seconds(work, repeats):
    work()  # imports and caches aside
    started = process_time()
    for _ in range(repeats):
        work()
    return (process_time() - started) / repeats


def main():
    shipped, ppm = load_forecaster(None), quiet(400)
    series = series_of(ppm)
    peer = seconds(lambda: [AutoETS().forecast(gas, 30, level=[80]) for gas in ppm[-180:].T], 20)
    rows = [
        ("forecast", seconds(lambda: shipped.forecast(series), 1000), 1 / 25),
        ("forecast while gassing", seconds(lambda: shipped.forecast(series, gassing_days=5), 1000), 1 / 25),
    ]
    for tanks, years in ((3, 2), (3, 20), (100, 2)):
        fleet = {f"T{tank}": series_of(quiet(365 * years, tank)) for tank in range(tanks)}
        cost = seconds(lambda fleet=fleet: refit(fleet, Settings(), {}, shipped, 0), 3)
        rows.append((f"refit, {tanks} tanks, {years} years", cost, 50))
    print(f"      {'AutoETS, seven gases':<28}{1000 * peer:8.2f} ms")
    for name, cost, most in rows:
        verdict = "ok   " if cost <= most * peer else "SHORT"
        print(f"{verdict} {name:<28}{1000 * cost:8.2f} ms  {cost / peer:.3f} of AutoETS, at most {most:g}")
    return any(cost > most * peer for _, cost, most in rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())

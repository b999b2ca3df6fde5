"""Plays readings through a staged site, and tells a newcomer what the agent makes of them."""

import sys
import time
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from dgawatch.cli.common import emit, progress
from dgawatch.payloads import ASK_ATTENTION, Event, Forecast, Status
from dgawatch.readings import FAULT_GASES, GASES, Gas, Reading
from dgawatch.simulation.stage import Stage

_NOISE_PPM = 5
_COLOURS = {"care": "yellow", "fault": "red", "danger": "bold red"}


class Narrator:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._out = Console(stderr=as_json, markup=False, highlight=False, emoji=False)
        self._outlook_told: set[str] = set()
        self._first: dict[str, Forecast] = {}

    def say(self, text: str | Text) -> None:
        with self._out.capture() as styled:
            self._out.print(text, soft_wrap=True)
        # Rich would write past the progress bar's hold on the stream, and into the bar's own line.
        print(styled.get(), end="", file=sys.stderr if self._as_json else sys.stdout, flush=True)

    def tell(self, news: Iterable[Event | Forecast]) -> None:
        for item in news:
            if isinstance(item, Event) and self._as_json:
                emit(item)
                sys.stdout.flush()
            elif isinstance(item, Event) and item.event != "updated":
                if item.alarm != "monitor" and item.event in ASK_ATTENTION:
                    self._outlook_told.discard(item.transformer)  # its next forecast is news
                what = f"{item.alarm} alarm {item.event}" + (f", {item.severity}" if item.active else "")
                style = _COLOURS[item.severity] if item.active else ""
                self.say(
                    Text.assemble(f"{item.time:%Y-%m-%d}  {item.transformer}  ", (what, style), f": {item.message}")
                )
            elif isinstance(item, Forecast) and item.gases and item.transformer not in self._outlook_told:
                self._outlook_told.add(item.transformer)
                self.say(f"{item.time:%Y-%m-%d}  {item.transformer}  forecast: {self._outlook(item)}")

    def sum_up(self, rows: Iterable[tuple[Status, Forecast | None]]) -> None:
        table = Table("Transformer", "State", "Cause", "Monitor", "Forecast (80% band)", box=None, padding=(0, 1, 0, 0))
        for status, forecast in rows:
            state = Text(status.state, _COLOURS.get(status.state, ""))
            outlook = self._outlook(forecast) if forecast and forecast.gases else ""
            table.add_row(Text(status.transformer), state, status.cause or "", status.monitor.quality, outlook)
        self._out.print("", table, "")

    def _outlook(self, forecast: Forecast) -> str:
        """One gas's forecast: the fault gas furthest above where it began, or else hydrogen."""
        first = self._first.setdefault(forecast.transformer, forecast)

        def growth(gas: Gas) -> float:
            began = first.gases.get(gas, forecast.gases[gas]).median[0]
            ratio = forecast.gases[gas].median[-1] / (began + _NOISE_PPM)
            return max(ratio, 1) if GASES.index(gas) in FAULT_GASES else 0

        band = forecast.gases[gas := max(forecast.gases, key=growth)]
        return (
            f"{gas.upper()} {band.median[0]:.0f} to {band.median[-1]:.0f} ppm in {len(band.median)} days"
            f" ({band.low[-1]:.0f}-{band.high[-1]:.0f})"
        )


def play(stage: Stage, readings: Sequence[Reading], seconds: float, narrator: Narrator) -> None:
    """Send the readings evenly over `seconds`, or as fast as the agent takes them if that is slower."""
    start = time.monotonic()
    for index, reading in enumerate(progress(readings, "Playing")):
        if (early_s := start + seconds * index / len(readings) - time.monotonic()) > 0:
            narrator.tell(stage.listen(early_s))
        narrator.tell(stage.send(reading))
    narrator.tell(stage.finish())
    with stage.store() as store:
        narrator.sum_up((status, store.forecast(status.transformer)) for status in store.statuses())


def linger(stage: Stage, coming: Iterable[Reading], narrator: Narrator) -> None:
    """Go on in real time until interrupted, so that the console can be explored."""
    for reading in coming:
        while time.time() < reading.time:
            narrator.tell(stage.listen(1))
        narrator.tell(stage.send(reading))
    while True:
        narrator.tell(stage.listen(1))

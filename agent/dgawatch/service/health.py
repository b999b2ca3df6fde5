"""What the agent says of itself, on its topic, at /health and at /metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import AwareDatetime, Field

from dgawatch import __version__
from dgawatch.payloads import Payload, Record


class RefitReport(Record):
    time: AwareDatetime
    groups: dict[str, str] = Field(description="What was decided for each peer group, and why.")
    peak_mib: float


class Figures(Record):
    """The counters start again with the agent."""

    uptime_s: int = Field(description="Seconds since the agent started.")
    connected: bool = Field(description="Whether the broker is connected.")
    connections: int = Field(description="Connections made to the broker.")
    messages: int = Field(description="Messages stored and acknowledged.")
    readings: int = Field(description="Readings analysed and stored.")
    rejects: int = Field(description="Messages and readings that were refused.")
    events: int = Field(description="Alarm events.")
    transformers: int = Field(description="Transformers that are watched.")
    backlog: int = Field(description="Journal rows that await analysis.")
    database_bytes: int = Field(description="Size of the database.")
    wal_bytes: int = Field(description="Size of its write-ahead log.")
    waiting: dict[str, int] = Field(description="Events that the broker or a notifier has yet to take.")


class Heartbeat(Payload):
    site: str
    online: bool
    ok: bool = Field(description="False while readings are not being received, stored and analysed.")
    problems: list[str] = Field(description="All that needs attention, whether or not it makes `ok` false.")
    time: AwareDatetime | None = Field(default=None, description="The box's clock. A last will has none.")
    release: str = __version__
    figures: Figures | None = None
    refit: RefitReport | None = None


_COUNTERS = ("connections", "messages", "readings", "rejects", "events")


def exposition(beat: Heartbeat) -> str:
    """The Prometheus text format."""
    from prometheus_client import generate_latest  # most sites never ask, and so never pay its memory

    return generate_latest(_Collector(beat)).decode()


@dataclass(frozen=True)
class _Collector:
    beat: Heartbeat

    def collect(self) -> Iterator[Any]:
        from prometheus_client import ProcessCollector
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        beat = self.beat
        yield GaugeMetricFamily("dgawatch_ok", "Whether readings are being received, stored and analysed.", beat.ok)
        yield GaugeMetricFamily("dgawatch_problems", "Problems listed at /health.", len(beat.problems))
        for key, value in beat.figures or ():
            name, meaning = f"dgawatch_{key}".replace("uptime_s", "uptime_seconds"), _meaning(key)
            if isinstance(value, dict):
                family = GaugeMetricFamily(name, meaning, labels=["consumer"])
                for consumer, count in value.items():
                    family.add_metric([consumer], count)
                yield family
            else:
                yield (CounterMetricFamily if key in _COUNTERS else GaugeMetricFamily)(name, meaning, value)
        if beat.refit:
            yield GaugeMetricFamily(
                "dgawatch_refit_time_seconds", "End of the last refit.", beat.refit.time.timestamp()
            )
        yield from ProcessCollector(registry=None).collect()


def _meaning(key: str) -> str:
    return Figures.model_fields[key].description or key

"""The CPU cost of reading a message, beside a pydantic model that validates only the contract's own spelling."""

import json
import sys
import time
import timeit
from contextlib import suppress

from pydantic import AwareDatetime, BaseModel, FiniteFloat, ValidationError

from dgawatch.plugins import BadMessage, load_inputs
from dgawatch.readings import GASES, Reading, iso
from dgawatch.settings import Settings

TIME = 1799049600
PPM = dict(zip(GASES, (40.2, 22.8, 0.5, 6.1, 12.4, 310, 3300)))
TARGET = 3  # times the peer, for the contract's message


class Fixed(BaseModel):
    time: AwareDatetime
    h2: FiniteFloat
    ch4: FiniteFloat
    c2h2: FiniteFloat
    c2h4: FiniteFloat
    c2h6: FiniteFloat
    co: FiniteFloat
    co2: FiniteFloat


def peer(topic, payload, arrived):
    m = Fixed.model_validate_json(payload)
    return Reading(topic.split("/")[1], int(m.time.timestamp()), (m.h2, m.ch4, m.c2h2, m.c2h4, m.c2h6, m.co, m.co2))


def cost(decode, message, level="reading", number=500, repeat=15):
    """Microseconds of CPU, the least of several runs."""
    topic, payload = f"dga/T1/{level}", message if isinstance(message, bytes) else json.dumps(message).encode()

    def once():
        with suppress(BadMessage, ValidationError):
            decode(topic, payload, TIME)

    return min(timeit.repeat(once, timer=time.process_time, number=number, repeat=repeat)) / number * 1e6


def main():
    decode = load_inputs(Settings(inputs=[{"type": "json"}, {"type": "topics"}])).decode
    contract = {"time": iso(TIME), **PPM}
    siml = {f"{gas}ppm": {"mag": {"f": ppm}, "q": {"validity": "good"}, "t": iso(TIME)} for gas, ppm in PPM.items()}
    batch = [{"time": iso(TIME + 3600 * hour), **PPM} for hour in range(8000)]
    unlike = [{"h2": 1, **{f"{item}x{key}": 0 for key in range(8)}} for item in range(8000)]
    fixed = cost(peer, contract)
    costs = {
        "the contract's message": cost(decode, contract),
        "nested, numbers as text": cost(decode, {"ts": TIME * 1000, "gases": {g: str(v) for g, v in PPM.items()}}),
        "SIML, with a flag and stamp for each gas": cost(decode, siml),
        "one gas a topic": cost(decode, b"40.2", "h2"),
        "each of 8,000 readings in one message": cost(decode, batch, number=1, repeat=3) / len(batch),
        "refusing 2 MiB": cost(decode, b" " * 2**21),
        "refusing 100,000 levels of nesting": cost(decode, b"[" * 100_000, number=20),
        "8,000 readings that share no field names": cost(decode, unlike, number=1, repeat=2),
    }
    print(f"{'pydantic, fixed spelling':45}{fixed:10.1f} us")
    for name, spent in costs.items():
        print(f"{name:45}{spent:10.1f} us{spent / fixed:10.1f} x")
    met = costs["the contract's message"] <= TARGET * fixed
    print(f"target, the contract's message within {TARGET} x: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

"""CPU time of the file reader, against a loop that is told the format and checks nothing."""

import csv
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from dgawatch.readings import GASES, Reading, moment
from dgawatch.simulation.monitors import Unit, simulate
from dgawatch.tables.reader import read_readings

TARGET = 1.5  # times the peer, on the large files
FORMS = {"ISO stamps": "%Y-%m-%dT%H:%M:%SZ", "day-first stamps": "%d/%m/%Y %H:%M"}


def write(path, rows, form):
    units = [simulate(Unit(f"T{n}"), 1_300_000_800 + 60 * n, rows / 20 / 6) for n in range(20)]
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["transformer", "time", *GASES])
        table.writerows([r.transformer, f"{moment(r.time):{form}}", *r.ppm] for row in zip(*units) for r in row)


def peer(path, form):
    def stamp(text):
        return datetime.fromisoformat(text) if "T" in form else datetime.strptime(text, form).replace(tzinfo=UTC)

    with path.open(newline="") as file:
        readings = [
            Reading(row["transformer"], int(stamp(row["time"]).timestamp()), tuple(float(row[gas]) for gas in GASES))
            for row in csv.DictReader(file)
        ]
    return sorted(readings, key=lambda reading: reading.time)


def timed(read, *arguments):
    start = time.process_time()
    read(*arguments)
    return time.process_time() - start


def main():
    met = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows in (2_400, 400_000):
            for name, form in FORMS.items():
                write(path, rows, form)
                ours, theirs = timed(read_readings, [path], UTC), timed(peer, path, form)
                print(f"{rows:>7} rows, {name:<16} {ours:6.2f} s, csv.DictReader {theirs:6.2f} s, {ours / theirs:.2f}x")
                met &= rows < 100_000 or ours <= TARGET * theirs
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

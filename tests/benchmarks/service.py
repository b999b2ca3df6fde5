"""The live agent beside plain subscribers, through a real Mosquitto, on simulated readings. Linux only.

    python tests/benchmarks/service.py [--mosquitto PATH] [--node-red PATH] [PART...]

A rate is that of draining a backlog which waits at the broker, so no publisher competes for the processor.
"""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from dgawatch.readings import DAY
from dgawatch.service.importing import import_readings
from dgawatch.settings import Settings
from dgawatch.storage import journal
from dgawatch.storage.database import FILE_NAME, open_to_write
from dgawatch.tables.writer import write_table
from support.agent import Site
from support.broker import Broker, free_port, wait_for
from support.field import healthy, messages

FLEET, FLEET_DAYS, BURST_DAYS, RUNS = 1000, 100, 4, 3
FOREVER = 3600

SLOW_COMMITS = """
import functools, sqlite3, time
class Slow(sqlite3.Connection):
    def __exit__(self, *how):
        super().__exit__(*how)
        time.sleep(0.01)
sqlite3.connect = functools.partial(sqlite3.connect, factory=Slow)
"""

PEER = """
import datetime, sqlite3, sys
import paho.mqtt.client as mqtt, pydantic
port, left, path = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
gases = dict.fromkeys("h2 ch4 c2h2 c2h4 c2h6 co co2".split(), float)
Reading = pydantic.create_model("Reading", time=datetime.datetime, **gases)
if path:
    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE r (topic, time, a,b,c,d,e,f,g)")
def on_message(client, _, message):
    global left
    if path:
        time, *ppm = vars(Reading.model_validate_json(message.payload)).values()
        with db:
            db.execute("INSERT INTO r VALUES (?,?,?,?,?,?,?,?,?)", (message.topic, time.timestamp(), *ppm))
    if not (left := left - 1):
        print(flush=True)
client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
client.on_message, client.on_subscribe = on_message, lambda *_: print(flush=True)
client.connect("127.0.0.1", port, 600)
client.subscribe("dga/+/reading", 1)
client.loop_forever()
"""


def cpu_s(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def mib(process, field="VmRSS"):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def rest(process):
    """Wait until the process has all but stopped working."""
    used = -1
    while (now := cpu_s(process)) - used > 0.015:
        used = now
        time.sleep(1)


def drain(broker, process, sent, *milestones):
    """Wall and CPU seconds for each message, to each milestone, from when the paused process is let go."""
    process.send_signal(signal.SIGSTOP)
    monitor = broker.client()
    monitor.publish_all(sent)
    monitor.close()
    cpu, wall, costs = cpu_s(process), time.perf_counter(), []
    process.send_signal(signal.SIGCONT)
    for reach in milestones:
        reach()
        costs.append(((time.perf_counter() - wall) / len(sent), (cpu_s(process) - cpu) / len(sent)))
    return costs


def until(condition):
    while not condition():
        time.sleep(0.005)


def verdict(what, ours, theirs, unit, most=None, least=None):
    ratio = ours / theirs
    met = ratio <= most if most else ratio >= least
    target = f"at most {most:.2f}" if most else f"at least {least:.2f}"
    print(
        f"{what}: {ours:,.1f} beside {theirs:,.1f} {unit}, ratio {ratio:.2f} ({target}: {'met' if met else 'MISSED'})"
    )


class Bench:
    def __init__(self, folder, options):
        self.folder, self.options = folder, options
        self.history = cache(self._history)

    def broker(self):
        window = f"max_inflight_messages {self.options.window}"
        return Broker(self.options.mosquitto, Path(tempfile.mkdtemp(dir=self.folder)), window)

    def _history(self, transformers, days, years_before=0):
        """A data folder with this history. The earlier years are copies of the last."""
        data_dir = self.folder / f"history-{transformers}-{days}-{years_before}"
        if years_before:
            shutil.copytree(self.history(transformers, days), data_dir)
            with closing(open_to_write(data_dir / FILE_NAME)) as db:
                for table, column, year in (("readings", "time", days * DAY), ("days", "day", days)):
                    db.execute(f"CREATE TEMP TABLE earlier AS SELECT * FROM {table}")
                    for _ in range(years_before):
                        db.execute(f"UPDATE earlier SET {column} = {column} - {year}")
                        db.execute(f"INSERT INTO {table} SELECT * FROM earlier")
                    db.execute("DROP TABLE earlier")
        else:
            past = (reading for n in range(transformers) for reading in healthy(f"T{n}", days))
            import_readings(Settings(data_dir=data_dir), past)
        return data_dir

    def site(self, broker, history=None, **tables):
        site = Site(
            broker.folder / "site", broker.port, service={"tick_s": FOREVER}, mqtt={"keepalive_s": 600}, **tables
        )
        if history:
            shutil.copytree(history, site.data_dir)
        return closing(site)

    @staticmethod
    def later(transformers, after, days):
        return messages(*(healthy(f"T{n}", after + days)[after * 6 :] for n in range(transformers)))

    def peer(self, sent, commits, patch=""):
        with self.broker() as broker:
            arguments = [str(broker.port), str(len(sent)), str(broker.folder / "peer.db") if commits else ""]
            with subprocess.Popen([sys.executable, "-c", patch + PEER, *arguments], stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                (cost,) = drain(broker, process, sent, process.stdout.readline)
                process.kill()
        return cost

    def agent(self, history, sent, patch=None):
        """The cost of a reading until it is stored, and until it is analysed with every status up to date."""
        with self.broker() as broker, self.site(broker, history) as site:
            site.start(patch=patch)
            rest(site.process)
            with site.store() as store:
                end, before = journal.last_position(store.db) + len(sent), site.count()
                newest = sent[-1][1]["time"]

                def current(name):
                    query = "SELECT payload ->> 'time' FROM latest WHERE transformer = ? AND channel = 'status'"
                    if store.db.execute(query, (name,)).fetchall() == [(newest,)]:
                        return True
                    return store.flagged(name, store.span(name)[1])  # which leaves the status as it was

                def analysed():
                    until(lambda: not journal.backlog(store.db))
                    for name in store.watched():
                        until(partial(current, name))

                costs = drain(
                    broker, site.process, sent, lambda: until(lambda: journal.last_position(store.db) >= end), analysed
                )
            assert site.count() == before + len(sent)
        return costs

    def rates(self):
        history, sent = self.history(FLEET, FLEET_DAYS), self.later(FLEET, FLEET_DAYS, BURST_DAYS)
        runs = [
            (
                self.peer(sent, commits=False),
                self.peer(sent, commits=True),
                self.peer(sent[:300], commits=True, patch=SLOW_COMMITS),
                *self.agent(history, sent),
                self.agent(history, sent, SLOW_COMMITS)[1],
            )
            for _ in range(self.options.runs)
        ]
        for clock, unit in enumerate(("a second", "a CPU second")):
            bare, commits, slow, stored, analysed, slowly = (
                1 / statistics.median(cost[clock] for cost in costs) for costs in zip(*runs)
            )
            verdict("Stored and acknowledged, beside bare paho", stored, bare, unit, least=1 / 2)
            verdict("Stored and analysed, beside a commit for each message", analysed, commits, unit, least=1 / 3)
            if not clock:
                verdict("The same with 10 ms added to each commit", slowly, slow, unit, least=10)

    def memory(self):
        with self.broker() as broker, self.site(broker, self.history(50, 365)) as site:
            site.service |= {"refit": True, "refit_check_s": 1}
            site.start()
            (refit,) = wait_for(lambda: site.logged("refit_done"), FOREVER)
            sent, before = self.later(50, 365, 10), site.count()
            for first in range(0, len(sent), 50):
                broker.client().publish_all(sent[first : first + 50])
            site.settle(before + len(sent), FOREVER)
            for page in ("/", "/transformer?transformer=T1", "/api/series?transformer=T1", "/metrics"):
                assert site.get(page)[0] == 200
            rest(site.process)
            ours, peak = mib(site.process), mib(site.process, "VmHWM")
        what = "Memory with 50 transformers and a year, after a refit and console visits"
        if self.options.node_red:
            verdict(f"{what}, beside Node-RED's peak", ours, self.node_red(), "MiB", most=0.6)
        else:
            print(f"{what}: {ours:.1f} MiB. For the ratio to Node-RED, give --node-red.")
        print(f"The agent's peak: {peak:.1f} MiB. The refit process's peak: {refit['peak_mib']:.0f} MiB")

    def node_red(self):
        """Its peak while it appends 20,000 readings to a file."""
        with self.broker() as broker:
            out, sent = broker.folder / "out", self.later(50, 0, 67)
            flow = [
                {"id": "b", "type": "mqtt-broker", "broker": "127.0.0.1", "port": broker.port, "keepalive": 600},
                {"id": "t", "type": "tab"},
                {"id": "i", "z": "t", "type": "mqtt in", "broker": "b", "topic": "dga/+/reading", "qos": "1"}
                | {"datatype": "json", "wires": [["f"]]},
                {"id": "f", "z": "t", "type": "file", "filename": str(out), "filenameType": "str"}
                | {"appendNewline": True, "overwriteFile": "false", "wires": []},
            ]
            (broker.folder / "flows.json").write_text(json.dumps(flow))
            settings = {"httpAdminRoot": False, "uiHost": "127.0.0.1", "uiPort": free_port(), "flowFile": "flows.json"}
            (broker.folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
            command = [self.options.node_red, "--no-telemetry", "--userDir", broker.folder]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                try:
                    next(line for line in process.stdout if "Connected to broker" in line)
                    rest(process)
                    done = lambda: out.exists() and out.read_bytes().count(b"\n") >= len(sent)  # noqa: E731
                    drain(broker, process, sent, lambda: wait_for(done, FOREVER))
                    return mib(process, "VmHWM")
                finally:
                    process.kill()

    def latency(self):
        with self.broker() as broker, self.site(broker, self.history(FLEET, FLEET_DAYS)) as site:
            site.service["refit_check_s"] = 0.2
            site.start()
            room, arrivals = broker.client(f"{site.root}/events"), {}
            room.client.on_message = lambda _, __, message: arrivals.setdefault(
                json.loads(message.payload)["transformer"], time.perf_counter()
            )
            names = iter(f"T{n}" for n in range(FLEET))

            def delay_ms():
                last = healthy(name := next(names), FLEET_DAYS)[-1]
                ppm = tuple(a + b for a, b in zip(last.ppm, (90, 15, 40, 10, 2, 0, 0)))
                ((topic, payload),) = messages([replace(last, time=last.time + 4 * 3600, ppm=ppm)])
                sent = time.perf_counter()
                room.client.publish(topic, json.dumps(payload), qos=1)
                wait_for(lambda: name in arrivals)
                return (arrivals[name] - sent) * 1000

            rest(site.process)
            idle, busy = [delay_ms() for _ in range(FLEET // 2)], []
            site.service["refit"] = True
            site.reload()
            wait_for(lambda: site.logged("refit_started"))
            time.sleep(2)  # for the statuses that a reload writes again
            while len(busy) < FLEET // 2 and not site.logged("refit_done"):
                busy.append(delay_ms())
        p99 = [statistics.quantiles(delays, n=100, method="inclusive")[-1] for delays in (busy, idle)]
        verdict(f"Reading to alarm, 99th percentile of {len(busy)} during a refit, beside idle", *p99, "ms", most=2)
        print(f"Medians: {statistics.median(busy):.1f} and {statistics.median(idle):.1f} ms")

    def growth(self):
        sent, costs = self.later(50, 365, 20), []
        for history in (self.history(50, 365, 9), self.history(50, 365)):
            starts = []
            with self.broker() as broker, self.site(broker, history) as site:
                for _ in range(self.options.runs):
                    site.start()
                    # The main thread does the start-up. A large database is checked on another, afterwards.
                    tasks = Path(f"/proc/{site.process.pid}/task/{site.process.pid}/schedstat")
                    starts.append(int(tasks.read_text().split()[0]) / 1e6)
                    site.stop()
            readings = [self.agent(history, sent)[1][1] * 1e6 for _ in range(self.options.runs)]
            costs.append((statistics.median(starts), statistics.median(readings)))
        starts, readings = zip(*costs)
        verdict("Start-up with ten years, beside one", *starts, "ms of CPU", most=1.5)
        verdict("One reading with ten years, beside one", *readings, "us of CPU", most=1.5)

    def decade(self):
        with self.broker() as broker, self.site(broker) as site:
            site.start()
            sent, monitor, sizes = self.later(5, 0, 3650), broker.client(), []
            for year in range(1, 11):
                monitor.publish_all(sent[(year - 1) * len(sent) // 10 : year * len(sent) // 10])
                site.settle(year * len(sent) // 10, FOREVER)
                sizes.append(mib(site.process))
        verdict("Memory after ten years of 5 transformers, beside two years", sizes[-1], sizes[1], "MiB", most=1.05)

    def commands(self):
        for transformers, days, years in ((1, 30, 0), (50, 365, 9), (FLEET, FLEET_DAYS, 0)):
            history = self.history(transformers, days, *[years] * bool(years))
            with self.broker() as broker, self.site(broker, history) as site:
                with (file := site.folder / "new.csv").open("w") as opened:
                    write_table([r for n in range(min(transformers, 20)) for r in healthy(f"N{n}", days)], opened)
                print(f"{transformers} transformers, {site.count():,} readings, seconds of CPU:", end="")
                for words in (["status"], ["export"], ["backup", site.folder], ["degassed", "T0"], ["import", file]):
                    before = sum(os.times()[2:4])
                    assert site.cli(*words).returncode == 0
                    print(f"  {words[0]} {sum(os.times()[2:4]) - before:.2f}", end="")
                print(f" (of {min(transformers, 20) * days * 6:,})")


def main():
    parts = ["rates", "latency", "memory", "growth", "decade", "commands"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--mosquitto", default=shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin"))
    parser.add_argument("--node-red", default=shutil.which("node-red"))
    parser.add_argument("--window", type=int, default=20, help="the broker's max_inflight_messages")
    parser.add_argument("--runs", type=int, default=RUNS)
    options = parser.parse_args()
    if not options.mosquitto:
        sys.exit("this benchmark needs mosquitto")
    print(subprocess.run([options.mosquitto, "-h"], capture_output=True, text=True).stdout.splitlines()[0])
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options)
        for part in options.parts or parts:
            getattr(bench, part)()
            sys.stdout.flush()


if __name__ == "__main__":
    main()

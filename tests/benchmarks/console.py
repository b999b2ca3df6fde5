"""Page loads in Chromium, and alarms' delay while pages are fetched, against a live agent. Simulated readings; Linux.

python tests/benchmarks/console.py
"""

import re
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from playwright.sync_api import sync_playwright

from dgawatch.readings import DAY, Reading
from dgawatch.simulation.monitors import Unit, simulate
from dgawatch.tables.writer import write_table
from support.agent import Site, message
from support.broker import Broker, wait_for
from support.stores import ask

LOADS, ALARMS = 15, 20
DAYS = {"month": 30, "years": 5 * 365}
WHOLE = "&days=36500"
VIEWERS = {"nobody": (0, 0), "one viewer, a page a second": (1, 1), "four viewers without a pause": (4, 0)}
DISCHARGE = (90.0, 24.0, 30.0, 16.0, 16.0, 210.0, 1650.0)
DRAWN = """window.drawn = new Promise((resolve) =>
    new MutationObserver(() => requestAnimationFrame(() => resolve(performance.now())))
        .observe(document, {subtree: true, attributeFilter: ["data-drawn"]}))"""


def page_loads(url):
    """From asking for the page to its charts being drawn, taken in turns so that load falls on all alike."""
    cases = {"a month": "month", "five years, as it opens": "years", "five years, all on the charts": f"years{WHOLE}"}
    times = {case: [] for case in cases}
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=shutil.which("chromium")) as tool:
        page = tool.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(DRAWN)
        for _ in range(LOADS):
            for case, query in cases.items():
                page.goto(f"{url}/transformer?transformer={query}")
                times[case].append(page.evaluate("window.drawn"))
    for case, taken in times.items():
        print(f"page load, {case}: {median(taken):.0f} ms, {median(taken) / median(times['a month']):.2f} of a month's")


def view(url, pause_s, done):
    while not done.wait(pause_s):
        for path in ("/transformer?transformer=years", "/api/series?transformer=years"):
            assert ask(url, path).status == 200


def alarm_delay(site, monitor, name, viewers, pause_s):
    """From publishing a discharge's first reading to receiving its event."""
    done, heard = threading.Event(), threading.Event()
    threads = [threading.Thread(target=view, args=(site.url, pause_s, done)) for _ in range(viewers)]
    for thread in threads:
        thread.start()
    # Spread the alarms over the viewers' cycle, so that some fall on a query.
    time.sleep(0.2 + pause_s * (1 + int(name.rpartition("-")[2]) / ALARMS))
    monitor.client.on_message = lambda _, __, event: f'"{name}"'.encode() in event.payload and heard.set()
    began = time.perf_counter()
    monitor.publish(*message(Reading(name, int(time.time()), DISCHARGE)))
    assert heard.wait(60), f"no alarm for {name}"
    taken = time.perf_counter() - began
    done.set()
    for thread in threads:
        thread.join()
    return 1000 * taken


def memory_mib(site):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{site.process.pid}/status").read_text())[1]) / 1024


def main(folder):
    days = DAYS | {f"{kind}-{number}": 30 for kind in range(len(VIEWERS)) for number in range(ALARMS)}
    now = int(time.time())
    with (folder / "history.csv").open("w", newline="") as file:
        write_table((one for name, n in days.items() for one in simulate(Unit(name), now - n * DAY, n)), file)
    with Broker(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder) as broker:
        site = Site(folder, broker.port)
        site.cli("import", folder / "history.csv").check_returncode()
        with site:
            wait_for(lambda: site.health()["ok"])
            unseen = memory_mib(site)
            page_loads(site.url)
            for path in ("/", "/alarms", "/history", "/handover"):
                assert ask(site.url, path).status == 200
            print(f"agent's memory: {unseen:.1f} MiB before any page, {memory_mib(site):.1f} after all of them")
            monitor, delays = broker.client(f"{site.root}/events"), {case: [] for case in VIEWERS}
            for number in range(ALARMS):
                for kind, (case, viewers) in enumerate(VIEWERS.items()):
                    delays[case].append(alarm_delay(site, monitor, f"{kind}-{number}", *viewers))
            for case, taken in delays.items():
                print(f"reading to alarm, {case}: median {median(taken):.0f} ms, worst {max(taken):.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""The console in headless Chromium: over a real agent and broker for actions, and over a filled store for charts."""

import time
from base64 import b64encode
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from dgawatch.console.logins import hash_password
from dgawatch.engine.outputs import Kept
from dgawatch.payloads import Band, Forecast
from dgawatch.readings import DAY, Flag, Reading, moment
from dgawatch.report.document import history_report
from dgawatch.settings import Settings
from dgawatch.simulation.monitors import HEALTHY, Fault, Unit, simulate
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import record
from support.agent import Site, message
from support.broker import Broker
from support.stores import START, alarm, ask, console, event, history, status

MARKUP = "<img src=x onerror=\"alert('1')\">&?%"
DAYS = 45


def send(site, monitor, readings):
    stored = site.count()
    monitor.publish_all(map(message, readings))
    site.settle(stored + len(readings))


def discharge(name):
    """Quiet weeks up to yesterday, and the day of the discharge."""
    readings = simulate(Unit(name, faults=(Fault("D1", DAYS - 1, 1, 30),)), int(time.time()) - DAYS * DAY, DAYS)
    return readings[:-6], readings[-6:]


@pytest.fixture(scope="module")
def broker(program, tmp_path_factory):
    with Broker(program("mosquitto"), tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def site(broker, tmp_path):
    with Site(tmp_path, broker.port, name=tmp_path.name[:30], tables="[transformers.T1]") as site:
        yield site


def test_an_alarm_appears_by_itself_and_is_acknowledged_by_keyboard(page, site, broker):
    monitor, (quiet, fault) = broker.client(f"{site.root}/events"), discharge("T1")
    send(site, monitor, quiet + discharge("A-adopted")[0])
    page.goto(site.url)
    rows = page.locator(".units tbody tr")
    expect(rows).to_contain_text(["Not commissioned", "T1"])

    send(site, monitor, fault)
    expect(rows.first).to_contain_text("T1")
    expect(rows.first).to_contain_text("Fault")
    expect(rows.first).to_contain_text("discharge")

    page.get_by_role("link", name="T1").press("Enter")
    expect(page.locator(".charts")).to_have_attribute("data-drawn", "reading")
    expect(page.locator(".duval .made")).to_have_count(2)
    card = page.locator(".alarm", has_text="Gassing").first
    card.get_by_role("button", name="Acknowledge").press("Enter")
    page.keyboard.type("Ann")
    page.keyboard.press("Tab")
    page.keyboard.type("on my way\n")
    expect(card).to_contain_text("Ann: on my way")
    expect(card.locator(".tag").first).to_have_text("Acknowledged")
    monitor.expect(f"{site.root}/events", event="acknowledged", by="Ann", alarm="gassing")


def test_names_and_notes_stay_text_from_shelving_to_the_handover(page, site, broker):
    quiet, fault = discharge(MARKUP)
    send(site, broker.client(), quiet + fault)
    page.goto(site.url)
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator(".charts")).to_have_attribute("data-drawn", "reading")
    page.get_by_role("button", name="Shelve").first.click()
    page.get_by_label("Your name").fill(MARKUP)
    page.get_by_label("Note").fill(f"</td>{MARKUP}")
    page.locator("dialog").get_by_role("button", name="Shelve").click()
    expect(page.get_by_role("button", name="Unshelve")).to_be_visible()
    assert page.locator("img").count() == 0
    for name, place in (("History", "#audit"), ("Alarms", "#alarms"), ("Handover", "#shelved")):
        page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(page.locator(place)).to_contain_text(f"</td>{MARKUP}")
        assert page.locator("img").count() == 0
    expect(page.locator("#shelved")).to_contain_text("in 7 h")


def test_work_on_a_unit_is_recorded_through_the_dialog_and_a_refusal_is_shown(page, site, broker):
    quiet, fault = discharge("T1")
    send(site, broker.client(), quiet + fault)
    page.goto(f"{site.url}/transformer?transformer=T1")
    dialog = page.locator("dialog")

    def act(label, **fields):
        page.locator("main").get_by_role("button", name=label, exact=True).first.click()
        for name, value in ({"by": "Bo", "reason": "as planned"} | fields).items():
            control = dialog.locator(f"[name={name}]")
            control.select_option(value) if name in ("hours", "outcome") else control.fill(value)
        dialog.get_by_role("button", name=label).click()

    act("Accept levels", review="2001-01-01")
    expect(dialog.get_by_role("alert")).to_contain_text("review date")
    page.keyboard.press("Escape")
    act("Maintenance", hours="24")
    expect(page.locator(".heading")).to_contain_text("Maintenance until")
    act("Degassed")
    expect(page.locator(".alarm")).to_contain_text(["Unresolved"])
    act("Close alarm", outcome="real")
    expect(page.locator("#events")).to_contain_text("by Bo: real")
    act("Rename", to="T2")
    expect(page.locator("h1")).to_have_text("T2")


def test_it_says_when_the_agent_is_lost_and_recovers(page, site):
    page.goto(site.url)
    lost = page.get_by_text("No contact with the agent")
    expect(lost).to_be_hidden()
    site.kill()
    expect(lost).to_be_visible()
    assert page.title().startswith("NO CONTACT")
    site.start()
    expect(lost).to_be_hidden()


def test_an_action_is_recorded_under_the_login_whatever_it_claims(broker, tmp_path):
    users = f'[console.users]\nann = "{hash_password("her password", rounds=10)}"\n[transformers.T1]'
    login = {"authorization": "Basic " + b64encode(b"ann:her password").decode()}
    order = {"action": "maintenance", "transformer": "T1", "hours": 2, "reason": "new column", "by": "bo"}
    with Site(tmp_path, broker.port, name="locked", tables=users) as site:
        assert ask(site.url, "/api/commands", order).status == 401
        assert ask(site.url, "/api/commands", order, **login).status == 200
        assert ask(site.url, "/api/commands", order | {"transformer": "T9"}, **login).status == 409
        audit = ask(site.url, "/api/audit?transformer=T1", **login).json["audit"]
    assert [entry["command"]["by"] for entry in audit] == ["ann"]


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    """A console over three years of one transformer, with a spike, a laboratory sample and a forecast."""
    end = START + 1095 * DAY
    band = Band(median=[20] * 30, low=[15] * 30, high=[25] * 30)
    outputs = history(simulate(Unit("T1"), START, 1095), {end - 20 * DAY: Flag.SPIKE})
    outputs += [
        Kept(Reading("T1", end - 40 * DAY, (77, *HEALTHY[1:]), source="lab"), Flag.OK),
        Forecast(transformer="T1", time=moment(end), start=moment(end).date(), gases={"h2": band}),
        event("T1", end - 60 * DAY, message="Hydrogen is rising."),
    ]
    statuses = [status("T1", "fault", [alarm("fault")], time=end), status("W" * 64, "care", [alarm("care")])]
    record(folder := tmp_path_factory.mktemp("data"), outputs, statuses)
    with console(folder) as server:
        yield server.url, end


def point_at(page, moment_s):
    """Move the pointer to this time on the hydrogen chart."""
    box = page.locator("[data-gas=h2] .u-over").bounding_box()
    start, end = page.locator(".charts").evaluate("root => root.charts.view")
    page.mouse.move(box["x"] + box["width"] * (moment_s - start) / (end - start), box["y"] + 30, steps=2)


def test_the_charts_name_what_is_under_the_pointer(page, years):
    url, end = years
    page.goto(f"{url}transformer?transformer=T1")
    expect(page.locator(".charts")).to_have_attribute("data-drawn", "reading")
    for days, words in (
        (-40, "77.0 ppm, laboratory"),
        (10, "forecast 20.0 (15.0 to 25.0)"),
        (-60, "Hydrogen is rising."),
        (-20, "spike"),
    ):
        point_at(page, end + days * DAY)
        expect(page.locator("[data-gas=h2] output")).to_contain_text(words)


def test_zooming_goes_from_years_of_medians_to_single_readings(page, years):
    url, _ = years
    page.goto(f"{url}transformer?transformer=T1")
    page.get_by_role("button", name="All").press("Enter")
    span = page.locator(".span")
    expect(span).to_have_text("1 Jan 2024 to 29 Jan 2027, daily medians")
    point_at(page, START + 375 * DAY)
    page.mouse.down()
    point_at(page, START + 435 * DAY)
    page.mouse.up()
    expect(span).to_contain_text("Jan 2025 to")
    expect(span).to_contain_text("Mar 2025, every reading")
    page.get_by_role("button", name="Later").press("Enter")
    expect(span).to_contain_text("Apr 2025")


def test_no_page_is_wider_than_a_phone(page, years):
    page.set_viewport_size({"width": 360, "height": 740})
    for path in (
        "",
        "alarms",
        "history",
        "handover",
        *(f"transformer?transformer={quote(n)}" for n in ("T1", "W" * 64)),
    ):
        page.goto(years[0] + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_report_draws_its_charts_from_the_one_file(page, tmp_path):
    outputs = [*history(simulate(Unit(MARKUP), START, 100)), event(MARKUP, START + 50 * DAY, message="</script><img>")]
    record(tmp_path, outputs, [status(MARKUP, time=START + 99 * DAY)])
    with StoreReader(tmp_path) as store:
        html = history_report(store, Settings(), [MARKUP], "<img>.csv", START)
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("canvas")).to_have_count(7)
    page.get_by_role("button", name="20 Feb 2024").click()
    expect(page.locator(".span")).to_have_text("21 Jan 2024 to 21 Mar 2024, every reading")
    point_at(page, START + 50 * DAY)
    expect(page.locator("[data-gas=h2] output")).to_contain_text("</script><img>")
    assert (page.locator("img").count(), len(asked)) == (0, 1)

// A transformer's charts on one time axis. The console fetches each span; a report carries its own data.
"use strict";

class Charts {
  constructor(root) {
    this.root = root;
    this.embedded = JSON.parse(root.querySelector("script")?.textContent ?? "null");
    this.charts = [...root.querySelectorAll("[data-gas]")].map((figure) => new GasChart(figure, this));
    this.asked = 0;
    root
      .closest(".columns")
      .addEventListener("click", ({ target }) => this.press(target.closest("button")?.dataset ?? {}));
    document.addEventListener("dgawatch:changed", (event) => event.detail.push(this.load()));
    new ResizeObserver(() => this.charts.forEach((chart) => chart.plot?.setSize(chart.size()))).observe(root);
    matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => this.series && this.draw());
    this.latest();
  }

  press({ days, pan, zoom, around }) {
    const [start, end] = this.view ?? [];
    const span = end - start;
    if (days) this.latest(days);
    if (pan) this.go(start + (pan * span) / 2, end + (pan * span) / 2);
    if (zoom) this.go(start + (span * (1 - zoom)) / 2, end - (span * (1 - zoom)) / 2);
    if (around) {
      this.go(Number(around) - 30 * DAY, Number(around) + 30 * DAY);
      this.root.scrollIntoView();
    }
  }

  /** Follow the newest reading, with this many days before it. */
  latest(days = this.root.dataset.days) {
    this.days = days;
    this.load().catch(() => this.failed());
  }

  go(start, end) {
    if (!this.series || end - start < DAY / 4 || end - start > 100 * 365 * DAY) return;
    this.days = null;
    this.view = [Math.floor(start), Math.ceil(end)];
    this.draw();
    this.load().catch(() => this.failed());
  }

  failed() {
    this.root.querySelector(".span").textContent = "These readings could not be loaded.";
  }

  async load() {
    const asked = ++this.asked;
    const series = this.embedded ?? (await this.fetch());
    if (asked !== this.asked) return;
    this.series = series;
    if (this.days) {
      const past = Math.max(
        Math.min(series.last - series.first, this.days === "all" ? Infinity : this.days * DAY),
        DAY,
      );
      const ahead = Object.keys(series.forecast?.gases ?? {}).length ? Math.min(30 * DAY, past) : past / 40;
      this.view = [series.last - past, series.last + ahead];
    }
    this.draw();
  }

  async fetch() {
    const span = !this.days
      ? { start: this.view[0], end: this.view[1] }
      : this.days === "all"
        ? {}
        : { days: this.days };
    const query = new URLSearchParams({ transformer: this.root.dataset.transformer, ...span });
    const response = await fetch(`api/series?${query}`, { signal: AbortSignal.timeout(20000) });
    if (!response.ok) throw new Error(response.statusText);
    return response.json();
  }

  draw() {
    for (const chart of this.charts) chart.show(this.series);
    for (const button of this.root.querySelectorAll("button[data-days]"))
      button.ariaPressed = button.dataset.days === this.days;
    const detail = this.series.resolution === "day" ? "daily medians" : "every reading";
    this.root.querySelector(".span").textContent = `${asDate(this.view[0])} to ${asDate(this.view[1])}, ${detail}`;
    this.root.dataset.drawn = this.series.resolution;
  }
}

for (const root of document.querySelectorAll(".charts")) root.charts = new Charts(root);

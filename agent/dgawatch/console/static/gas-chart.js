// One gas: its readings, flags, laboratory samples, limits, forecast and marks. charts.js drives it.
"use strict";

const DAY = 86400;
const timeZone = document.documentElement.dataset.zone;
const format = (options) => {
  const { format } = new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
  return (time) => format(time * 1000).replace("Sept", "Sep");
};
const asYear = format({ year: "numeric" });
const asMonth = format({ month: "short", year: "numeric" });
const asDay = format({ day: "numeric", month: "short" });
const asDate = format({ day: "numeric", month: "short", year: "numeric" });
const asHour = format({ hour: "2-digit", minute: "2-digit" });
const asPpm = (value) => value.toFixed(Math.abs(value) < 100 ? 1 : 0);
const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;
// prettier-ignore
const SHAPES = {
  care: [[0, -1], [1.1, 0.9], [-1.1, 0.9]],
  fault: [[0, -1.2], [1.2, 0], [0, 1.2], [-1.2, 0]],
  danger: [[-1, -1], [1, -1], [1, 1], [-1, 1]],
  baseline: [[0, 1], [1.1, -0.9], [-1.1, -0.9]],
};
const theme = getComputedStyle(document.documentElement);
const colour = (name) => theme.getPropertyValue(`--${name}`);

function tickLabels(plot, ticks, axis, space, step) {
  const short = (time) => (step >= DAY || asHour(time) === "00:00" ? asDay(time) : asHour(time));
  const label = step >= 365 * DAY ? asYear : step >= 28 * DAY ? asMonth : short;
  const room = (time) => ((plot.scales.x.max - time) / step) * space; // pixels to the right edge
  return ticks.map((time) => (room(time) < 18 ? "" : label(time)));
}

/** The readings with a null in each outage, so that no line is drawn across one. */
function withGaps({ time, ...gases }, gas) {
  const steps = time
    .slice(1)
    .map((at, i) => at - time[i])
    .sort((a, b) => a - b);
  const outage = Math.max(2.5 * DAY, 3 * (steps[steps.length >> 1] ?? 0));
  const [xs, ys] = [[], []];
  time.forEach((at, i) => {
    if (i && at - time[i - 1] > outage) {
      xs.push(at - 1);
      ys.push(null);
    }
    xs.push(at);
    ys.push(gases[gas][i]);
  });
  return [xs, ys];
}

function points(table, gas) {
  return table.time
    .map((time, i) => ({ time, ppm: table[gas][i], flag: table.flag?.[i] }))
    .filter((p) => p.ppm !== null);
}

/** Canvas strokes in the plot's own units: seconds and ppm, with sizes in CSS pixels. */
class Pen {
  constructor(plot) {
    Object.assign(this, plot.bbox, { plot, ctx: plot.ctx, px: uPlot.pxRatio });
  }
  x(time) {
    return this.plot.valToPos(time, "x", true);
  }
  y(ppm) {
    return this.plot.valToPos(ppm, "y", true);
  }
  path(corners) {
    this.ctx.beginPath();
    for (const [x, y] of corners) this.ctx.lineTo(x, y);
    return this;
  }
  stroke(name, width = 1, dash = []) {
    Object.assign(this.ctx, { strokeStyle: colour(name), lineWidth: width * this.px });
    this.ctx.setLineDash(dash.map((length) => length * this.px));
    this.ctx.stroke();
  }
  fill(name) {
    this.ctx.fillStyle = colour(name);
    this.ctx.fill();
  }
  text(words, x, y, name, textAlign = "left") {
    Object.assign(this.ctx, { font: FONT.replace("11", 11 * this.px), textAlign, textBaseline: "bottom" });
    this.ctx.fillStyle = colour(name);
    this.ctx.fillText(words, x, y);
  }
  clipped(chart, layers) {
    this.ctx.save();
    this.ctx.beginPath();
    this.ctx.rect(this.left, 0, this.width, this.top + this.height + 4 * this.px);
    this.ctx.clip();
    for (const layer of layers) layer.call(chart, this);
    this.ctx.restore();
  }
}

class GasChart {
  constructor(figure, charts) {
    Object.assign(this, { figure, charts, gas: figure.dataset.gas, box: figure.querySelector(".plot") });
    this.readout = figure.querySelector("output");
  }

  size() {
    return { width: this.box.clientWidth, height: this.box.clientHeight };
  }

  show(series) {
    const band = series.forecast?.gases[this.gas];
    const start = band && Date.parse(series.forecast.start) / 1000 + DAY / 2;
    this.ahead = (band?.median ?? []).map((ppm, i) => ({
      time: start + i * DAY,
      ppm,
      low: band.low[i],
      high: band.high[i],
    }));
    this.readings = points(series.readings, this.gas);
    this.flagged = points(series.flagged, this.gas);
    this.lab = points(series.lab, this.gas);
    this.limits = Object.entries(series.levels)
      .map(([state, row]) => [state, row[this.gas]])
      .filter(([, ppm]) => ppm);
    const data = withGaps(series.readings, this.gas);
    if (this.plot) this.plot.setData(data);
    else this.plot = new uPlot(this.options(), data, this.box);
  }

  inView(list) {
    const [start, end] = this.charts.view;
    return list.filter(({ time }) => time >= start && time <= end);
  }

  /** From zero, so that noise looks like noise. Neither a flagged reading nor a steep forecast flattens the readings. */
  range() {
    const highest = (list, key) => this.inView(list).reduce((most, point) => Math.max(most, point[key]), 0);
    const seen = Math.max(highest(this.readings, "ppm"), highest(this.lab, "ppm"));
    const ahead = Math.min(highest(this.ahead, "high"), 2.5 * seen || Infinity);
    let top = Math.max(seen, ahead, 0.45 * (this.limits[0]?.[1] ?? 2));
    const next = this.limits.find(([, ppm]) => ppm > top)?.[1];
    if (next < (top > this.limits[0]?.[1] ? 1.7 : 2.3) * top) top = next;
    return [0, 1.12 * top];
  }

  options() {
    const axis = { font: FONT, stroke: () => colour("soft"), ticks: { show: false }, gap: 4 };
    const grid = { stroke: () => colour("grid"), width: 1 };
    return {
      ...this.size(),
      padding: [12, 6, 0, 0],
      legend: { show: false },
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), timeZone === "UTC" ? "Etc/UTC" : timeZone),
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: 6 },
        sync: { key: this.charts.root.id },
        bind: { dblclick: () => () => this.charts.latest() },
      },
      scales: { x: { range: () => this.charts.view }, y: { range: () => this.range() } },
      axes: [
        { ...axis, grid, size: 22, space: 68, values: tickLabels },
        { ...axis, grid, size: 42, space: 26, values: (plot, ticks) => ticks.map(String) },
      ],
      series: [
        {},
        {
          stroke: () => colour("ink"),
          width: 1.3,
          pxAlign: 0,
          points: { size: 3.5, width: 0, fill: () => colour("ink") },
        },
      ],
      hooks: {
        drawAxes: [(plot) => new Pen(plot).clipped(this, [this.drawForecast, this.drawMarks])],
        draw: [(plot) => new Pen(plot).clipped(this, [this.drawLimits, this.drawPoints])],
        setCursor: [() => this.read()],
        setSelect: [(plot) => this.zoomTo(plot.select)],
      },
    };
  }

  zoomTo({ left, width }) {
    this.plot.setSelect({ width: 0, height: 0 }, false);
    if (width && this.plot.cursor.event) this.charts.go(...[left, left + width].map((x) => this.plot.posToVal(x, "x")));
  }

  drawForecast(pen) {
    if (!this.ahead.length) return;
    const line = (key) => this.ahead.map((point) => [pen.x(point.time), pen.y(point[key])]);
    pen.path([...line("low"), ...line("high").reverse()]).fill("band");
    pen.path(line("ppm")).stroke("ink", 1.3, [4, 3]);
  }

  drawLimits(pen) {
    for (const [state, ppm] of this.limits.filter(([, ppm]) => ppm < this.plot.scales.y.max)) {
      const y = pen.y(ppm);
      const tone = this.inView(this.readings).some((point) => point.ppm > ppm) ? `${state}-ink` : "soft";
      pen
        .path([
          [pen.left, y],
          [pen.left + pen.width, y],
        ])
        .stroke(tone, 1, [1.5, 3]);
      pen.text(`${state} ${ppm}`, pen.left + 4 * pen.px, y - pen.px, tone);
    }
  }

  drawMarks(pen) {
    for (const { time, kind } of this.inView(this.charts.series.marks)) {
      const [x, y, size] = [pen.x(time), 6 * pen.px, 4.2 * pen.px];
      if (kind === "monitor") {
        pen.text("?", x, 2 * y, "unknown", "center");
        continue;
      }
      const tone = kind === "baseline" ? "soft" : kind;
      pen.ctx.globalAlpha = 0.4; // the readings jump exactly here, and must show through
      pen
        .path([
          [x, y],
          [x, pen.top + pen.height],
        ])
        .stroke(tone, 1, kind === "baseline" ? [3, 3] : []);
      pen.ctx.globalAlpha = 1;
      pen.path(SHAPES[kind].map(([dx, dy]) => [x + dx * size, y + dy * size])).fill(tone);
    }
  }

  /** A flagged reading beyond the scale sits on the chart's edge. */
  drawPoints(pen) {
    const size = 2.5 * pen.px;
    pen.ctx.beginPath();
    for (const { time, ppm } of this.inView(this.flagged)) {
      const [x, y] = [pen.x(time), Math.min(Math.max(pen.y(ppm), pen.top + size), pen.top + pen.height)];
      for (const slope of [1, -1]) {
        pen.ctx.moveTo(x - size, y - slope * size);
        pen.ctx.lineTo(x + size, y + slope * size);
      }
    }
    pen.stroke("unknown");
    for (const { time, ppm } of this.inView(this.lab)) {
      pen.ctx.beginPath();
      pen.ctx.arc(pen.x(time), pen.y(ppm), 4 * pen.px, 0, 2 * Math.PI);
      pen.fill("card");
      pen.stroke("ink", 1.6);
    }
  }

  /** Say what is under the pointer. */
  read() {
    const { left } = this.plot.cursor;
    const at = this.plot.posToVal(left, "x");
    const pixel = this.plot.posToVal(left + 1, "x") - at;
    const away = ({ time }) => Math.abs(time - at) / pixel;
    const nearest = (list, pixels) => list.filter((one) => away(one) < pixels).sort((a, b) => away(a) - away(b))[0];
    const singled = nearest(this.lab, 5) ?? nearest(this.flagged, 2);
    const point = left >= 0 && (singled ?? nearest([...this.readings, ...this.flagged, ...this.ahead], 12));
    let words = "";
    if (point?.high !== undefined) {
      words = `${asDate(point.time)}: forecast ${asPpm(point.ppm)} (${asPpm(point.low)} to ${asPpm(point.high)})`;
    } else if (point) {
      const daily = this.charts.series.resolution === "day" && point.time % DAY === DAY / 2;
      const note = this.lab.includes(point) ? "laboratory" : (point.flag ?? (daily ? "daily median" : ""));
      words = `${asDate(point.time)}${daily ? "" : ` ${asHour(point.time)}`}: ${asPpm(point.ppm)} ppm${note && `, ${note}`}`;
    }
    const mark = left >= 0 && this.figure.matches(":hover") && nearest(this.charts.series.marks, 6);
    this.readout.textContent = mark ? `${words}\n${mark.label}`.trim() : words;
  }
}

// Charts. A point has x, y, its readout, and perhaps the low and the high end of its interval.

const CHART = { width: 440, height: 140, left: 48, right: 16, top: 8, bottom: 20 };
const USUAL_DOCUMENTS = 0.8; // The levels that hold this share of them set the axis.
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

// About `most` round numbers from low to high.
function roundTicks(low, high, most, leastStep = 0) {
  const rough = Math.max((high - low) / most, leastStep) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => +((first + i) * step).toPrecision(12));
}

// Ticks are pairs of a position and its label.
const numberTicks = (low, high) => roundTicks(low, high, 6).map((x) => [x, `${x}`]);
const wholeTicks = (low, high) => roundTicks(low, high, 7, 1).map((x) => [x, `${x}`]);

// A date's position is in years, and each month takes a twelfth.
function dateTicks(low, high) {
  if (high - low > 3) return wholeTicks(low, high);
  const stride = [1, 2, 3, 6].find((n) => (12 * (high - low)) / n <= 7);
  const days =
    high - low > 0.25 ? [1] : high - low > 0.02 ? [1, 8, 15, 22] : [...Array(32).keys()].slice(1);
  const ticks = [];
  for (let month = stride * Math.floor((12 * low) / stride); month <= 12 * high; month += stride) {
    const [year, own] = [Math.floor(month / 12), month % 12];
    const length = new Date(year, own + 1, 0).getDate();
    for (const day of days.filter((one) => one <= length)) {
      const x = (month + (days.length > 1 ? day - 0.5 : 0) / length) / 12;
      if (x < low - 1e-9 || x > high + 1e-9) continue;
      const label = days.length > 1 ? `${day} ${MONTHS[own]}` : own ? MONTHS[own] : "";
      ticks.push([x, !label || !ticks.length ? `${label} ${year}`.trim() : label]);
    }
  }
  return ticks.filter((_, i) => ticks.length <= 8 || i % 2 === 0);
}

// The end of an axis of shares. The wide intervals of thin levels would press the line flat.
function topOf(points) {
  const total = points.reduce((sum, point) => sum + point.weight, 0);
  let covered = 0;
  const byHigh = [...points].sort((a, b) => a.high - b.high);
  const usual = byHigh.find((point) => (covered += point.weight) >= USUAL_DOCUMENTS * total).high;
  const sure = Math.max(...points.map((point) => point.low));
  return Math.min(byHigh.at(-1).high, 1.5 * Math.max(usual, sure)) || 0.01;
}

const isVague = (point, top) => point.high - point.low > top;

// With `top`, the axis runs from 0 to there, and the line leaves out the vague points.
function chart(name, points, { ticks, format, top: given }) {
  const { width, height, left, right, top, bottom } = CHART;
  const [first, last] = [points[0].x, points.at(-1).x];
  const low = given ? 0 : Math.min(...points.map((point) => point.y));
  const high = given ?? Math.max(...points.map((point) => point.y));
  const clear = given ? points.filter((point) => !isVague(point, given)) : points;
  const x = (value) => left + ((width - left - right) * (value - first)) / (last - first || 1);
  const y = (value) =>
    height - bottom - ((height - bottom - top) * (Math.min(value, high) - low)) / (high - low || 1);
  const path = (key, own = points) => own.map((point) => `${x(point.x)},${y(point[key])}`);
  const band = "low" in points[0] ? [...path("low"), ...path("high").reverse()] : [];
  const cursor = make("line", { class: "cursor", y1: top, y2: height - bottom });
  const svg = make(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      tabindex: 0,
      role: "group",
      "aria-label": `${name}. The arrow keys read its points.`,
    },
    ...roundTicks(low, high, 5).flatMap((value) => [
      make("line", { x1: left, x2: width - right, y1: y(value), y2: y(value) }),
      make("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
    ]),
    ...ticks(first, last).map(([at, label]) =>
      make(
        "g",
        { class: "tick" },
        make("line", { x1: x(at), x2: x(at), y1: height - bottom, y2: height - bottom + 4 }),
        make("text", { x: x(at), y: height - 4, "text-anchor": "middle" }, label),
      ),
    ),
    make("polygon", { points: band.join(" ") }),
    cursor,
    make("polyline", { points: path("y", clear).join(" ") }),
    ...points.map((point) =>
      make("circle", {
        class: clear.includes(point) ? "" : "vague",
        cx: x(point.x),
        cy: y(point.y),
        r: points.length > 60 ? 1 : 2.2,
      }),
    ),
  );
  return [
    svg,
    readout(
      svg,
      cursor,
      points.map((point) => [x(point.x), point.readout]),
    ),
  ];
}

// The line under a chart. It follows the pointer and the arrow keys. A stop is [x, its text].
function readout(svg, cursor, stops) {
  const output = make("output", { "aria-live": "polite" });
  let current;
  function read(index) {
    current = clamp(index, 0, stops.length - 1);
    output.textContent = stops[current][1];
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, stops[current][0]);
  }
  function readNearest(event) {
    const distances = stops.map(([x]) => Math.abs(x - pointIn(svg, event).x));
    read(distances.indexOf(Math.min(...distances)));
  }
  svg.addEventListener("pointermove", readNearest);
  svg.addEventListener("pointerdown", readNearest);
  svg.addEventListener("keydown", (event) => {
    const index = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: Infinity }[
      event.key
    ];
    if (index === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    read(index);
  });
  read(Infinity);
  return output;
}

function pointIn(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}

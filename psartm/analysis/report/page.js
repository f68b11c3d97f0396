"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const topics = data.topics.map((topic, number) => ({ ...topic, number }));
const SVG = new Set(["svg", "g", "circle", "text", "title", "line", "polyline"]);

// Children that are strings become text nodes, so no text is ever parsed as markup.
function make(tag, attributes, ...children) {
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const percent = (share) => `${(100 * share).toFixed(share < 0.001 ? 2 : 1)}%`;
const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const isFlagged = (topic) => topic.dead || topic.duplicates.length > 0;
const section = (title, ...nodes) => (nodes.length ? [make("h3", {}, title), ...nodes] : []);

function ranked(topic, lambda) {
  const relevance = ([, own, overall]) => Math.log(own) - (1 - lambda) * Math.log(overall);
  return [...topic.words].sort((a, b) => relevance(b) - relevance(a));
}

for (const topic of topics) {
  topic.leading = ranked(topic, 0.6).map(([word]) => word);
  topic.present = topic.words.filter(([, own, overall]) => own >= overall / 2).map(([word]) => word);
}

function caption(topic, n) {
  return [...(topic.name ? [`[${topic.name}]`] : []), ...topic.leading.slice(0, n)].join(" ");
}

function link(topic, note) {
  const flag = topic.dead ? "dead " : topic.duplicates.length ? "duplicate " : "";
  return make("button", { class: "link", "data-topic": topic.number },
    make("b", {}, `${topic.number}`), make("small", {}, note),
    make("span", { class: "fault" }, flag), caption(topic, 7));
}

// Each point is [x, y, the label of x, what its tooltip says].
function chart(points, format, fromZero) {
  const [width, height, left, bottom] = [440, 120, 50, 20];
  const values = points.map(([, y]) => y);
  const [low, high] = [fromZero ? 0 : Math.min(...values), Math.max(...values)];
  const [first, last] = [points[0], points.at(-1)];
  const x = (value) => left + ((width - left - 8) * (value - first[0])) / (last[0] - first[0] || 1);
  const y = (value) => 8 + ((height - bottom - 8) * (high - value)) / (high - low || 1);
  return make("svg", { viewBox: `0 0 ${width} ${height}` },
    ...[low, high].flatMap((value) => [
      make("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
      make("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
    ]),
    make("text", { x: left, y: height - 4 }, first[2]),
    make("text", { x: width, y: height - 4, "text-anchor": "end" }, last[2]),
    make("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
    ...points.map(([a, b, , tip]) =>
      make("circle", { cx: x(a), cy: y(b), r: points.length > 60 ? 1 : 2.5 }, make("title", {}, tip))));
}

function trend(topic) {
  if (data.periods.length < 2) return [];
  const points = data.periods.map(([name, n], i) => [Date.parse(name), topic.trend[i], name,
    `${name}: ${percent(topic.trend[i])} of ${plural(n, "document")}`]);
  return [make("figure", { id: "trend" }, chart(points, percent, true))];
}

function quote([position, theta]) {
  const [id, date, snippet] = data.documents[position];
  const source = [id, date, `${Math.round(100 * theta)}% this topic`].filter(Boolean).join(" · ");
  const [, title = "", rest] = snippet.match(/^(?:(.{1,200})\n\s*\n)?([^]*)/);
  return make("blockquote", { dir: "auto" },
    make("small", {}, source), make("b", {}, title), title && " ", rest);
}

function showWords(topic) {
  const words = ranked(topic, +byId("relevance").value).slice(0, data.shownWords);
  const longest = Math.max(...words.flatMap(([, own, overall]) => [own, overall]));
  const bar = (value) => make("div", { style: `width: ${(100 * value) / longest}%` });
  byId("words").replaceChildren(...words.map(([word, own, overall]) =>
    make("tr", { title: `${word}: ${percent(own)} here, ${percent(overall)} overall` },
      make("th", {}, word), make("td", {}, bar(own), bar(overall)))));
}

function show(topic) {
  const faults = [
    topic.dead ? " It is dead: it holds no words." : "",
    topic.duplicates.length ? ` It nearly duplicates topic ${topic.duplicates.join(", ")}.` : "",
  ];
  byId("heading").textContent = `Topic ${topic.number}: ${caption(topic, 4)}`;
  byId("about").replaceChildren(
    `${percent(topic.share)} of all words.${topic.background ? " A background topic." : ""}`,
    make("span", { class: "fault" }, ...faults));
  showWords(topic);
  byId("others").replaceChildren(...Object.entries(topic.others).flatMap(([name, tokens]) =>
    section(name, make("p", {}, tokens.join(" · ")))));
  byId("details").replaceChildren(
    ...section("Share over time", ...trend(topic)),
    ...section("Documents", ...topic.documents.map(quote)),
    ...section("Nearest topics, by cosine",
      ...topic.neighbours.map(([number, cosine]) => link(topics[number], cosine.toFixed(2)))));
  for (const node of document.querySelectorAll(".chosen")) node.classList.remove("chosen");
  for (const node of topic.nodes) node.classList.add("chosen");
  topic.nodes[1].scrollIntoView({ block: "nearest" });
}

function filter(matches) {
  for (const topic of topics) {
    for (const node of topic.nodes) node.classList.toggle("unmatched", !matches(topic));
  }
}

function circle(topic) {
  const [x, y, r] = topic.place.map((value) => 1000 * value);
  const word = topic.name || topic.leading[0] || `${topic.number}`;
  const size = Math.min(0.5 * r, (2.8 * r) / word.length);
  return make("g", { class: isFlagged(topic) ? "flagged" : "", "data-topic": topic.number },
    make("circle", { cx: x, cy: y, r }, make("title", {}, `${topic.number}: ${caption(topic, 7)}`)),
    make("text", { x, y, "font-size": size }, word));
}

function makeMovable(map) {
  const box = map.viewBox.baseVal;
  map.addEventListener("wheel", (event) => {
    event.preventDefault();
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
    const size = Math.min(1000, Math.max(20, box.width * Math.exp(event.deltaY / 400)));
    const moved = (start, point) => (size === 1000 ? 0 : point - ((point - start) * size) / box.width);
    Object.assign(box, { x: moved(box.x, at.x), y: moved(box.y, at.y), width: size, height: size });
  }, { passive: false });
  map.addEventListener("pointermove", (event) => {
    if (!event.buttons) return;
    box.x -= event.movementX / map.getScreenCTM().a;
    box.y -= event.movementY / map.getScreenCTM().a;
  });
}

function showHeader() {
  document.title = document.querySelector("h1").textContent = `Topics of ${data.title}`;
  byId("summary").textContent = [
    data.family, plural(topics.length, "topic"), plural(data.nWords, "word"),
    ...(data.nDocuments ? [plural(data.nDocuments, "document")] : []),
  ].join(" · ");
  const dead = topics.filter((topic) => topic.dead).length;
  const duplicates = topics.filter((topic) => topic.duplicates.length).length;
  if (!dead && !duplicates) return byId("faults").append("No dead or duplicate topics.");
  const only = make("input", { type: "checkbox", id: "flagged" });
  byId("faults").append(make("label", { class: "fault" }, only,
    ` Show only the ${dead} dead and ${duplicates} duplicate topics`));
  only.addEventListener("change", applyFilters);
}

function applyFilters() {
  const wanted = byId("filter").value.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  filter((topic) => {
    const text = [topic.name, ...topic.present, ...Object.values(topic.others).flat()].join(" ");
    const hasWords = wanted.every((word) => text.toLowerCase().includes(word) || word === `${topic.number}`);
    return hasWords && (!byId("flagged")?.checked || isFlagged(topic));
  });
}

const byShare = [...topics].sort((a, b) => b.share - a.share);
const current = () => topics[parseInt(location.hash.slice(1), 10)] ?? byShare[0];

for (const topic of byShare) {
  topic.nodes = [circle(topic), make("li", {}, link(topic, percent(topic.share)))];
  byId("map").append(topic.nodes[0]);
  byId("list").append(topic.nodes[1]);
}
for (const [name, points] of Object.entries(data.curves)) {
  const labelled = points.map(([n, value]) => [n, value, `${n}`, `pass ${n}: ${value}`]);
  byId("curves").append(make("figure", {},
    make("figcaption", {}, name.replaceAll("_", " ")), chart(labelled, (v) => `${+v.toPrecision(3)}`)));
}
byId("training").hidden = !byId("curves").children.length;
showHeader();
makeMovable(byId("map"));
show(current());

document.addEventListener("click", (event) => {
  const chosen = event.target.closest("[data-topic]");
  if (chosen) location.hash = chosen.dataset.topic;
});
window.addEventListener("hashchange", () => show(current()));
byId("relevance").addEventListener("input", () => showWords(current()));
byId("filter").addEventListener("input", applyFilters);

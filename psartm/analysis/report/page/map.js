// The map of the topics, which is coloured by theme, and can be zoomed and dragged.

const MAP_SIZE = 1000;
const SMALLEST_VIEW = 20;
const LEAST_DRAG = 4; // In pixels. A shorter move is a click by an unsteady hand.

const map = byId("map");
const view = map.viewBox.baseVal;
const placeOf = (topic) => topic.place.map((value) => MAP_SIZE * value);

const LABEL = { size: 12, themeSize: 13, letter: 0.58, longest: 22, most: 60 };
const THEMES_FROM = 600; // A wider view is labelled by themes, and a closer one by topics.

let marked = { item: undefined, hits: null };

function drawMap() {
  const largestFirst = [...topics].sort((a, b) => b.share - a.share);
  for (const topic of largestFirst) {
    const [cx, cy, r] = placeOf(topic);
    topic.circle = make("circle", { cx, cy, r, fill: topic.colour, "data-to": topic.address });
    if (topic.fault) topic.circle.classList.add("flagged");
    byId("circles").append(topic.circle);
  }
  for (const theme of themes) theme.centre = centreOf(theme);
  map.addEventListener("pointerover", ({ target }) => {
    const topic = target.matches("circle") && topics[target.dataset.to];
    if (topic) target.replaceChildren(make("title", {}, `${topic.number}: ${topic.name}`));
  });
  new ResizeObserver(label).observe(map);
}

// The medians, since a theme may have a few topics far away.
function centreOf(theme) {
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  return [0, 1].map((axis) => median(theme.topics.map((topic) => placeOf(topic)[axis])));
}

// The hits of a search stand out, or else the topics of the chosen theme or level.
function markOnMap(item, hits) {
  if (item === marked.item && hits === marked.hits) return;
  const leaders = item?.kind === "level" ? leadersOf(item) : undefined;
  for (const topic of marked.lit ?? []) topic.circle.classList.remove("lit");
  marked.item?.circle?.classList.remove("chosen");
  marked = { item, hits, lit: hits ?? item?.topics ?? leaders };
  for (const topic of marked.lit ?? []) topic.circle.classList.add("lit");
  item?.circle?.classList.add("chosen");
  map.classList.toggle("dimmed", Boolean(marked.lit));
  map.classList.toggle("searched", Boolean(hits ?? leaders));
  label();
}

// The labels have one size on the screen at any zoom. One that would cover another is left out.
function label() {
  const box = map.getBoundingClientRect();
  const pixel = view.width / Math.min(box.width, box.height);
  if (!Number.isFinite(pixel)) return;
  const isWide = hasThemes && view.width > THEMES_FROM;
  const some = marked.lit ?? (isWide ? [] : topics.filter((topic) => !topic.dead));
  const inView = some.filter(isInView);
  if (!marked.hits) inView.sort((a, b) => b.share - a.share);
  const wanted = [
    ...(marked.item?.place ? [marked.item] : []),
    ...inView.slice(0, 10 * LABEL.most).filter((topic) => topic !== marked.item),
    ...(isWide ? themes : []),
  ];
  const taken = [];
  const labels = [];
  for (const item of wanted) {
    const placed = placedLabel(item, pixel, taken);
    if (placed && labels.length < LABEL.most) labels.push(placed);
  }
  byId("labels").replaceChildren(...labels);
}

function placedLabel(item, pixel, taken) {
  const isTheme = item.kind === "theme";
  const size = pixel * (isTheme ? LABEL.themeSize : LABEL.size);
  const lines = item.name.split(", ", 2).map((own) => shortened(own, LABEL.longest));
  const width = LABEL.letter * size * Math.max(...lines.map((own) => own.length + 1));
  const height = 1.15 * size * lines.length;
  const [centre, middle] = isTheme ? item.centre : placeOf(item);
  const x = clamp(centre, view.x + width / 2, view.x + view.width - width / 2);
  const isFree = (y) =>
    taken.every((other) => Math.abs(other.x - x) > (other.width + width) / 2 || Math.abs(other.y - y) > (other.height + height) / 2);
  const heights = (isTheme ? [0, -0.5, 0.5, -1, 1] : [0]).map((step) =>
    clamp(middle + step * height, view.y + height / 2, view.y + view.width - height / 2),
  );
  const y = heights.find(isFree);
  if (y === undefined) return null;
  taken.push({ x, y, width, height });
  const spans = lines.map((own, i) =>
    make("tspan", { x, y: y + (i - (lines.length - 1) / 2) * 1.15 * size }, own),
  );
  if (isTheme) spans[0].prepend(make("tspan", { fill: item.colour }, "● "));
  const attributes = { class: item.kind, "font-size": size, "stroke-width": 3 * pixel };
  return make("text", { ...attributes, "data-to": item.address }, ...spans);
}

function setView(x, y, size) {
  const within = (start) => clamp(start, 0, MAP_SIZE - size);
  Object.assign(view, { x: within(x), y: within(y), width: size, height: size });
  map.classList.toggle("zoomed", size < MAP_SIZE);
  label();
}

// The point `at` stays where it is on the screen.
function zoom(factor, at) {
  const size = clamp(view.width / factor, SMALLEST_VIEW, MAP_SIZE);
  const moved = (start, point) => point - ((point - start) * size) / view.width;
  setView(moved(view.x, at.x), moved(view.y, at.y), size);
}

function isInView(topic) {
  const [x, y] = placeOf(topic);
  return [x - view.x, y - view.y].every((offset) => offset >= 0 && offset <= view.width);
}

function centreOn(topic) {
  const [x, y] = placeOf(topic);
  setView(x - view.width / 2, y - view.width / 2, view.width);
}

// The buttons zoom towards the chosen topic, unless the reader has moved away from it.
function enableZooming(chosen) {
  map.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      zoom(Math.exp(-event.deltaY / 400), pointIn(map, event));
    },
    { passive: false },
  );
  for (const [id, factor] of [
    ["zoom-in", 2],
    ["zoom-out", 0.5],
    ["zoom-all", 0],
  ]) {
    byId(id).addEventListener("click", () => {
      const followsTopic = chosen() && isInView(chosen());
      zoom(factor, { x: view.x + view.width / 2, y: view.y + view.width / 2 });
      if (followsTopic) centreOn(chosen());
    });
  }
}

function enableDragging() {
  let drag = null;
  map.addEventListener("pointerdown", (event) => {
    drag = { start: [event.clientX, event.clientY], grasped: pointIn(map, event), hasMoved: false };
  });
  map.addEventListener("pointermove", (event) => {
    if (!drag || !event.buttons) return;
    drag.hasMoved ||=
      Math.hypot(event.clientX - drag.start[0], event.clientY - drag.start[1]) > LEAST_DRAG;
    if (!drag.hasMoved) return;
    const at = pointIn(map, event);
    setView(view.x + drag.grasped.x - at.x, view.y + drag.grasped.y - at.y, view.width);
  });
  map.addEventListener("click", (event) => {
    if (drag?.hasMoved) event.stopPropagation();
    drag = null;
  });
}

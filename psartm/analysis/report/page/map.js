// The map of the topics, which can be zoomed and dragged.

const MAP_SIZE = 1000;
const SMALLEST_VIEW = 20;
const LEAST_DRAG = 4; // In pixels. A shorter move is a click by an unsteady hand.

const map = byId("map");
const view = map.viewBox.baseVal;
const placeOf = (topic) => topic.place.map((value) => MAP_SIZE * value);

function circle(topic) {
  const [x, y, r] = placeOf(topic);
  const word = topic.name || topic.leading[0] || `${topic.number}`;
  const size = Math.min(0.5 * r, (3 * r) / word.length);
  return make(
    "g",
    { class: topic.fault && "flagged", "data-topic": topic.number },
    make("circle", { cx: x, cy: y, r }, make("title", {}, `${topic.number}: ${caption(topic, 7)}`)),
    make("text", { x, y, "font-size": size }, word),
  );
}

function setView(x, y, size) {
  const within = (start) => clamp(start, 0, MAP_SIZE - size);
  Object.assign(view, { x: within(x), y: within(y), width: size, height: size });
  map.classList.toggle("zoomed", size < MAP_SIZE);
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

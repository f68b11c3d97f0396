// The list of topics. It is one stop of the Tab key, and the arrow keys move within it.

const LINES_AT_ONCE = 200;
const has = (topic, trend) => Number(topic.trend === trend);
const slopeOf = (topic) => topic.slope ?? 0;
const ORDERS = {
  largest: (a, b) => !a.theme - !b.theme || b.share - a.share,
  numbered: (a, b) => a.number - b.number,
  rising: (a, b) => has(b, "rising") - has(a, "rising") || slopeOf(b) - slopeOf(a),
  falling: (a, b) => has(b, "falling") - has(a, "falling") || slopeOf(a) - slopeOf(b),
};

const list = byId("list");
let listed = [];

function lineOf(item) {
  if (item.kind === "topic") return line(item, percent(item.share));
  const kind = item.kind === "theme" ? "theme" : item.field.field;
  const link = linkTo(item, make("span", { class: "further" }, `${kind}: `), item.name);
  link.classList.add("link");
  return link;
}

function listUpTo(n) {
  const lines = listed.slice(list.children.length, n).map(lineOf);
  for (const link of lines) link.tabIndex = -1;
  for (const link of lines) list.append(make("li", {}, link));
}

function showList(own) {
  listed = own;
  list.replaceChildren();
  list.scrollTop = 0;
  listUpTo(LINES_AT_ONCE);
}

function markInList(item) {
  const place = listed.indexOf(item);
  listUpTo(place + 1);
  list.querySelector(".chosen")?.classList.remove("chosen");
  list.children[place]?.classList.add("chosen");
  list.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  const entry = list.children[Math.max(place, 0)];
  if (!entry) return;
  entry.firstChild.tabIndex = 0;
  const isInView = entry.offsetTop >= list.scrollTop && entry.offsetTop < list.scrollTop + list.clientHeight - entry.offsetHeight;
  if (place >= 0 && !isInView) list.scrollTop = entry.offsetTop - list.clientHeight / 2;
}

list.addEventListener("scroll", () => {
  const isNearEnd = list.scrollTop + 2 * list.clientHeight > list.scrollHeight;
  if (isNearEnd) listUpTo(list.children.length + LINES_AT_ONCE);
});
list.addEventListener("keydown", (event) => {
  const entry = event.target.closest("li");
  const next = { ArrowDown: entry?.nextSibling, ArrowUp: entry?.previousSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.firstChild.focus();
});

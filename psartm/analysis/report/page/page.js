// The controls and the list. The address holds their state, as in #12?find=tax&order=rising, so
// that Back, Reload and a copied link all show the same page.

const CONTROLS = {
  find: { node: byId("filter"), property: "value", usual: "" },
  order: { node: byId("order"), property: "value", usual: "largest" },
  relevance: { node: byId("relevance"), property: "value", usual: `${USUAL_RELEVANCE}` },
  flagged: { node: byId("flagged"), property: "checked", usual: false },
};
const slopeOf = (topic) => topic.time?.slope ?? 0;
const has = (topic, trend) => Number(topic.time?.trend === trend);
const ORDERS = {
  largest: (a, b) => b.share - a.share,
  numbered: (a, b) => a.number - b.number,
  rising: (a, b) => has(b, "rising") - has(a, "rising") || slopeOf(b) - slopeOf(a),
  falling: (a, b) => has(b, "falling") - has(a, "falling") || slopeOf(a) - slopeOf(b),
};
const byShare = [...topics].sort(ORDERS.largest);
const shown = { name: null, topic: undefined, order: null };

function addressOf(name) {
  const changed = Object.entries(CONTROLS).filter(
    ([, { node, property, usual }]) => node[property] !== usual,
  );
  const query = new URLSearchParams(
    changed.map(([key, { node, property }]) => [key, node[property]]),
  );
  return `#${name}${changed.length ? `?${query}` : ""}`;
}

function followAddress() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const values = new URLSearchParams(query);
  for (const [key, { node, property, usual }] of Object.entries(CONTROLS)) {
    node[property] = values.get(key) ?? usual;
  }
  byId("order").value ||= CONTROLS.order.usual; // The address has named an order that is not offered.
  const isNew = name !== shown.name;
  if (isNew) choose(name);
  applyControls();
  if (isNew && name) reveal();
}

function choose(name) {
  const topic = name ? (/^\d+$/.test(name) ? topics[+name] : undefined) : byShare[0];
  for (const node of shown.topic?.nodes ?? []) node.classList.remove("chosen");
  for (const node of topic?.nodes ?? []) node.classList.add("chosen");
  Object.assign(shown, { name, topic });
  byId("topic").hidden = !topic;
  if (!topic) return showMissing(name);
  showTopic(topic);
  if (!isInView(topic)) centreOn(topic);
}

// On a phone the topic stands below the list, so the last scroll wins there.
function reveal() {
  shown.topic?.nodes[1].scrollIntoView({ block: "nearest" });
  const article = document.querySelector("article");
  article.scrollTop = 0;
  article.scrollIntoView({ block: "start" });
}

function applyControls() {
  if (shown.topic) showWords(shown.topic);
  if (shown.order !== byId("order").value) {
    shown.order = byId("order").value;
    byId("list").replaceChildren();
    for (const topic of [...topics].sort(ORDERS[shown.order])) byId("list").append(topic.nodes[1]);
    byId("list").scrollTop = 0;
  }
  const query = byId("filter").value.trim();
  const onlyFlagged = byId("flagged").checked;
  const { matches, partial } = found(
    query,
    topics.filter((topic) => topic.fault || !onlyFlagged),
  );
  const kept = new Set(matches);
  for (const topic of topics) {
    for (const node of topic.nodes) node.classList.toggle("unmatched", !kept.has(topic));
  }
  byId("status").textContent = query && searchStatus(query, matches.length, partial, onlyFlagged);
}

function searchStatus(query, n, partial, onlyFlagged) {
  if (!n) return `No ${onlyFlagged ? "marked " : ""}topic matches “${query}”.`;
  const count = `${plural(n, "topic")} ${n === 1 ? "matches" : "match"}.`;
  return partial.length ? `${count} None has “${partial.join("” or “")}” as a whole word.` : count;
}

function showHeader() {
  document.title = document.querySelector("h1").textContent = `Topics of ${data.title}`;
  byId("summary").textContent = [
    data.family,
    plural(topics.length, "topic"),
    plural(data.nWords, "word"),
    ...(data.nDocuments ? [plural(data.nDocuments, "document")] : []),
    ...(data.training.converged === false ? ["not converged"] : []),
  ].join(" · ");
  byId("note").textContent = data.note;
  const counts = ["dead", "duplicate", "junk"]
    .map((fault) => [topics.filter((topic) => topic.fault === fault).length, fault])
    .filter(([n]) => n)
    .map(([n, fault]) => `${n.toLocaleString("en")} ${fault}`);
  byId("flagged").parentNode.append(` Show only the marked topics: ${counts.join(", ")}`);
  byId("flagged").parentNode.hidden = !counts.length;
  if (!counts.length) byId("faults").append("No dead, duplicate or junk topics.");
}

for (const topic of byShare) {
  topic.nodes = [circle(topic), make("li", {}, link(topic, percent(topic.share)))];
  map.append(topic.nodes[0]);
}
if (data.time)
  byId("order").append(...["rising", "falling"].map((value) => make("option", {}, value)));
showHeader();
showTraining(data.training);
enableZooming(() => shown.topic);
enableDragging();
history.scrollRestoration = "manual";
followAddress();

document.addEventListener("click", (event) => {
  const chosen = event.target.closest("[data-topic]");
  if (!chosen || (chosen.href && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
  event.preventDefault();
  if (chosen.dataset.topic === shown.name) reveal();
  else location.hash = addressOf(chosen.dataset.topic);
});
for (const { node } of Object.values(CONTROLS)) {
  node.addEventListener("input", () => {
    applyControls();
    history.replaceState(null, "", addressOf(shown.name));
  });
}
byId("back").addEventListener("click", () => byId("filter").scrollIntoView({ block: "center" }));
window.addEventListener("hashchange", followAddress);
window.addEventListener("pageshow", followAddress);

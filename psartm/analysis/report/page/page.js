// The controls and the header. The address holds their state, as in #12?find=tax&order=rising, so
// that Back, Reload and a copied link all show the same page.

const CONTROLS = {
  find: { node: byId("filter"), property: "value", usual: "" },
  order: { node: byId("order"), property: "value", usual: "largest" },
  relevance: { node: byId("relevance"), property: "value", usual: `${USUAL_RELEVANCE}` },
  flagged: { node: byId("flagged"), property: "checked", usual: false },
};
const article = document.querySelector("article");
const shown = { name: null, item: undefined, listing: null, hits: null };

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
  const isFirst = shown.name === null;
  const isNew = name !== shown.name;
  if (isNew) {
    Object.assign(shown, { name, item: items.get(name) });
    showArticle(name, shown.item);
    if (shown.item?.place && !isInView(shown.item)) centreOn(shown.item);
  }
  applyControls();
  if (isNew) reveal(!isFirst);
}

// After Back, the reader is where they left this page. On a phone that is often in the list.
function reveal(takesFocus) {
  const [ofWindow, ofArticle] = history.state?.scrolled ?? [0, 0];
  if (takesFocus) byId("heading").focus({ preventScroll: true });
  article.scrollTop = ofArticle;
  window.scrollTo(0, ofWindow);
}

function goTo(name) {
  if (name === shown.name) {
    history.replaceState(null, "");
    reveal(true);
    return;
  }
  history.replaceState({ scrolled: [window.scrollY, article.scrollTop] }, "");
  location.hash = addressOf(name);
}

function applyControls() {
  if (shown.item?.words) showWords(shown.item);
  const query = byId("filter").value.trim();
  const order = byId("order").value;
  const onlyFlagged = byId("flagged").checked;
  const listing = JSON.stringify([query, order, onlyFlagged]);
  if (listing !== shown.listing) {
    const candidates = topics.filter((topic) => topic.fault || !onlyFlagged).sort(ORDERS[order]);
    const hits = query ? found(query, candidates) : { named: [], matches: candidates, others: [] };
    showList([...hits.named, ...hits.matches, ...hits.others]);
    byId("status").textContent = query && searchStatus(query, hits, onlyFlagged);
    shown.listing = listing;
    shown.hits = query || onlyFlagged ? hits.matches : null;
  }
  markInList(shown.item);
  markOnMap(shown.item, shown.hits);
}

function searchStatus(query, hits, onlyFlagged) {
  const { matches, partial } = hits;
  const others = [...hits.named, ...hits.others];
  const kinds = [...new Set(others.map((item) => item.kind))];
  const counts = kinds.map((kind) => [others.filter((item) => item.kind === kind).length, kind]);
  if (matches.length) counts.unshift([matches.length, "topic"]);
  if (!counts.length) return `No ${onlyFlagged ? "marked " : ""}topic matches “${query}”.`;
  const verb = matches.length + others.length === 1 ? "matches" : "match";
  const count = `${counts.map((own) => plural(...own)).join(" and ")} ${verb}.`;
  return partial.length ? `${count} None has “${partial.join("” or “")}” as a whole word.` : count;
}

function showHeader() {
  document.title = byId("home").textContent = `Topics of ${data.title}`;
  byId("summary").textContent = [
    ...(data.nDocuments ? [plural(data.nDocuments, "document")] : []),
    plural(data.nWords, "word"),
    plural(topics.length, "topic"),
    data.family,
  ].join(" · ");
  const { converged, verdict } = data.training;
  byId("verdict").textContent = converged === null ? "" : verdict;
  byId("verdict").classList.toggle("fault", converged === false);
  byId("note").textContent = data.note;
  const counts = ["dead", "duplicate", "junk"]
    .map((fault) => [topics.filter((topic) => topic.fault === fault).length, fault])
    .filter(([n]) => n)
    .map(([n, fault]) => `${n.toLocaleString("en")} ${fault}`);
  byId("flagged").parentNode.append(` Show only the marked topics: ${counts.join(", ")}`);
  byId("flagged").parentNode.hidden = !counts.length;
}

if (data.hasTime) {
  byId("order").append(...["rising", "falling"].map((value) => make("option", {}, value)));
}
showHeader();
showOverview();
drawMap();
enableZooming(() => (shown.item?.place ? shown.item : undefined));
enableDragging();
history.scrollRestoration = "manual";
followAddress();

document.addEventListener("click", (event) => {
  const chosen = event.target.closest("[data-to]");
  if (!chosen || (chosen.href && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
  event.preventDefault();
  goTo(chosen.dataset.to);
});
for (const { node } of Object.values(CONTROLS)) {
  node.addEventListener("input", () => {
    applyControls();
    history.replaceState(history.state, "", addressOf(shown.name));
  });
}
byId("filter").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && listed.length) goTo(listed[0].address);
  if (event.key === "ArrowDown") list.querySelector("a")?.focus();
});
byId("to-list").addEventListener("click", () => byId("filter").scrollIntoView({ block: "start" }));
window.addEventListener("hashchange", followAddress);
window.addEventListener("pageshow", followAddress);

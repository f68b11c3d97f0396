// The topics: their words, their faults, and finding them by a word.

const data = JSON.parse(byId("data").textContent);
const topics = data.topics.map((topic, number) => ({ ...topic, number }));
const USUAL_RELEVANCE = 0.6;
const ARROWS = {
  rising: "↗",
  falling: "↘",
  "rose, then fell": "∧",
  "fell, then rose": "∨",
  "up and down": "~",
};

const JUNK = {
  generic: "It looks like junk: its words are near the word frequencies of all documents.",
  closing:
    "It looks like junk: its words stand mostly at the ends of documents, " +
    "as those of signatures, courtesies and disclaimers do.",
  codes:
    "It looks like junk: its words are mostly codes, with digits or of two letters, " +
    "as in a dump of data.",
  unused: "It may be junk: it is the largest topic of no document.",
};

const folded = (text) => text.normalize("NFKC").toLowerCase();
const piecesOf = (text) =>
  folded(text)
    .split(/[^\p{L}\p{M}\p{N}]+/u)
    .filter(Boolean);

function ranked(topic, lambda) {
  const relevance = ([, own, overall]) => Math.log(own) - (1 - lambda) * Math.log(overall);
  return [...topic.words].sort((a, b) => relevance(b) - relevance(a));
}

function faultOf(topic) {
  if (topic.dead) return "dead";
  if (topic.junk.some((reason) => reason !== "unused")) return "junk";
  if (topic.duplicates.length) return "duplicate";
  return topic.junk.length ? "junk" : "";
}

for (const topic of topics) {
  topic.leading = ranked(topic, USUAL_RELEVANCE).map(([word]) => word);
  topic.fault = faultOf(topic);
  topic.time = data.time?.topics[topic.number];
}

function caption(topic, n) {
  return [...(topic.name ? [`[${topic.name}]`] : []), ...topic.leading.slice(0, n)].join(" ");
}

function link(topic, note) {
  const trend = topic.time?.trend;
  return make(
    "button",
    { class: "link", "data-topic": topic.number },
    make("b", {}, `${topic.number}`),
    make("small", {}, note),
    data.time ? make("span", { class: "trend", title: trend }, ARROWS[trend] ?? "") : "",
    make("span", { class: "fault" }, topic.fault && `${topic.fault} `),
    caption(topic, 7),
  );
}

// A topic's words as one text, with a space before and after each. A phrase counts as its words.
function searchedText(topic) {
  if (topic.text === undefined) {
    const words = topic.words
      .filter(([, own, overall]) => own >= overall / 2)
      .map(([word]) => word);
    const all = [`${topic.number}`, topic.name, ...words, ...Object.values(topic.others).flat()];
    topic.text = ` ${all.map((text) => piecesOf(text).join(" ")).join(" | ")} `;
  }
  return topic.text;
}

// Each term matches whole words. Only if no topic has it as a word does it match the starts of
// words, and only then any part of one.
function found(query, candidates) {
  const terms = query
    .split(/\s+/)
    .filter(Boolean)
    .map((term) => piecesOf(term).join(" ") || term);
  const isAnywhere = (pattern) => topics.some((topic) => searchedText(topic).includes(pattern));
  const patterns = terms.map((term) => [` ${term} `, ` ${term}`].find(isAnywhere) ?? term);
  return {
    matches: candidates.filter((topic) =>
      patterns.every((one) => searchedText(topic).includes(one)),
    ),
    partial: terms.filter((_, i) => !patterns[i].endsWith(" ")),
  };
}

// The items that have a page: topics, themes, and the levels of fields. `address` names that page.

const data = JSON.parse(byId("data").textContent);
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
const BACKGROUND =
  "The background holds the common words that documents on any subject use. " +
  "It keeps them out of the other topics, and belongs to no theme.";
const COLOURS = (
  "#4f8fd6 #f0913a #56b061 #e0605e #a27ad1 #3fb8b8 " +
  "#d9b62f #e584bd #a5795c #9cc04a #7f8fb3 #c4588f"
).split(" ");
const GREY = "#a9aeb8";

const EMPTY = { junk: [], duplicates: [], documents: [], neighbours: [], eras: [], others: {} };
const topics = data.topics.map((own, number) => ({
  ...EMPTY,
  ...own,
  kind: "topic",
  number,
  address: `${number}`,
  colour: GREY,
}));
const themes = data.themes.map((own, number) => ({
  ...own,
  kind: "theme",
  number,
  address: `theme-${number}`,
  colour: COLOURS[number % COLOURS.length],
  topics: own.topics.map((topic) => topics[topic]),
}));
const fields = data.fields.map((own, number) => ({ ...own, number }));
const levels = fields.map((field) =>
  field.levels.map((name, number) => ({
    kind: "level",
    name,
    number,
    field,
    address: `level-${field.number}-${number}`,
  })),
);
const hasThemes = themes.some((theme) => theme.topics.length > 1);
const items = new Map([...topics, ...themes, ...levels.flat()].map((own) => [own.address, own]));

for (const theme of themes) {
  for (const topic of theme.topics) Object.assign(topic, { theme, colour: theme.colour });
  if (theme.topics.length === 1) theme.address = theme.topics[0].address;
}
for (const topic of topics) topic.fault = faultOf(topic);

function faultOf(topic) {
  if (topic.dead) return "dead";
  if (topic.junk.some((reason) => reason !== "unused")) return "junk";
  if (topic.duplicates.length) return "duplicate";
  return topic.junk.length ? "junk" : "";
}

// Each word is [its text, its probability in the item, its probability in all documents].
function wordsOf(item) {
  return item.words.map((word, i) => [
    data.vocabulary[word],
    item.probabilities[i] / 1e6,
    data.frequencies[word],
  ]);
}

function ranked(item, lambda) {
  const relevance = ([, own, overall]) => Math.log(own) - (1 - lambda) * Math.log(overall);
  return wordsOf(item).sort((a, b) => relevance(b) - relevance(a));
}

const leadersOf = (item) => item.field?.leaders[item.number].topics.map((n) => topics[n]) ?? [];
const leading = (item) => ranked(item, USUAL_RELEVANCE).map(([word]) => word);
const swatch = (item) => make("i", { class: "swatch", style: `background: ${item.colour}` });
const linkTo = (item, ...children) =>
  make("a", { href: `#${item.address}`, "data-to": item.address }, ...children);

// The words that follow an item's name, which has its first ones already.
function furtherWords(item, n) {
  const named = ` ${piecesOf(item.name).join(" ")} `;
  const isNew = (word) => !named.includes(` ${piecesOf(word).join(" ")} `);
  return leading(item).filter(isNew).slice(0, n).join(" ");
}

// A topic as one line of a list.
function line(topic, note) {
  const mark = topic.fault || (topic.background && topic.name !== "background" ? "background" : "");
  const link = linkTo(
    topic,
    swatch(topic),
    make("b", {}, `${topic.number}`),
    make("small", {}, note),
    data.hasTime ? trendOf(topic) : "",
    make("span", { class: "fault" }, mark && `${mark} `),
    topic.name,
    make("span", { class: "further" }, ` ${furtherWords(topic, 5)}`),
  );
  link.classList.add("link");
  return link;
}

function trendOf(item) {
  return make("span", { class: "trend", title: item.trend ?? "" }, ARROWS[item.trend] ?? "");
}

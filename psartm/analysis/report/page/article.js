// What the page says about the whole collection, a theme, a topic, or a level.

const FIRST_TOPICS = 12; // A theme lists so many, until the reader asks for all.
const FEW_LEVELS = 30; // More of them are folded away.

function showOverview() {
  const largest = themes[0]?.share || 1;
  const rows = themes.map((theme) => {
    const bar = make("div", {
      class: "bar",
      style: `width: ${(100 * theme.share) / largest}%; background: ${theme.colour}`,
    });
    const words = make("span", { class: "further" }, furtherWords(theme, 8));
    const fault = theme.topics.length === 1 ? theme.topics[0].fault : "";
    const mark = make("span", { class: "fault" }, fault && `${fault} `);
    return make(
      "tr",
      { "data-to": theme.address },
      make("th", {}, mark, linkTo(theme, theme.name), words),
      make("td", { class: "size" }, bar),
      make("td", { class: "share" }, percent(theme.share)),
      data.hasTime ? make("td", { class: "course" }, sparkline(theme), trendOf(theme)) : "",
      hasThemes ? make("td", { class: "count" }, plural(theme.topics.length, "topic")) : "",
    );
  });
  byId("overview").append(
    make("table", { id: "themes" }, ...rows),
    ...backgroundNote(),
    ...fields.flatMap(levelsOf),
    ...training(data.training),
  );
}

function backgroundNote() {
  const own = topics.filter((topic) => topic.background);
  if (!own.length) return [];
  const share = own.reduce((sum, topic) => sum + topic.share, 0);
  const link = linkTo(own[0], "background");
  const start = `The other ${percent(share)} are the `;
  return [make("p", { id: "rest", class: "hint" }, start, link, `. ${BACKGROUND}`)];
}

function levelsOf(field) {
  const links = levels[field.number].map((level) =>
    linkTo(level, level.name, make("small", {}, ` ${field.documents[level.number]}`)),
  );
  const fold = make(
    "details",
    { class: "field" },
    make("summary", {}, `${plural(links.length, "level")}, each with its number of documents`),
    ...links,
  );
  fold.open = links.length <= FEW_LEVELS;
  return section(`Start from ${field.field}`, fold);
}

function training({ converged, verdict, curves }) {
  const figures = Object.entries(curves).map(([key, values]) => {
    const name = key.replaceAll("_", " ");
    const points = values.map(([x, y]) => ({ x, y, readout: `pass ${x}: ${y}` }));
    const format = (value) => `${+value.toPrecision(5)}`;
    const drawn = chart(name, points, { ticks: wholeTicks, format });
    return make("figure", {}, make("figcaption", {}, name), ...drawn);
  });
  if (!figures.length) return [];
  const remark = converged === null ? verdict : "";
  return section("Training, by pass", remark, make("div", { id: "curves" }, ...figures));
}

function showArticle(name, item) {
  byId("overview").hidden = Boolean(name);
  byId("topic").hidden = !item?.words;
  byId("contents").replaceChildren();
  const above = item?.kind === "topic" && item.theme?.topics.length > 1 ? [item.theme] : [];
  const steps = [
    linkTo({ address: "" }, hasThemes ? "All themes" : "All topics"),
    ...above.map((theme) => linkTo(theme, swatch(theme), theme.name)),
  ];
  byId("trail").replaceChildren(...(name ? separated(steps, " › ") : []));
  if (!name) return showWhole();
  if (!item) return showMissing(name);
  return { topic: showTopic, theme: showTheme, level: showLevel }[item.kind](item);
}

function setTitle(heading, ...about) {
  byId("heading").textContent = heading;
  byId("about").replaceChildren(...about);
}

function showWhole() {
  const course = data.hasTime
    ? `, and its course from ${fields[0].levels[0].split(" to ")[0]} to ` +
      fields[0].levels.at(-1).split(" to ").at(-1)
    : "";
  const noun = hasThemes ? "theme" : "topic";
  setTitle(plural(themes.length, noun), `Each ${noun}'s share of all words${course}.`);
}

function showMissing(name) {
  setTitle(
    `There is no topic ${name.slice(0, 40)}`,
    `The topics of this report are numbered 0 to ${topics.length - 1}. ` +
      "Choose one from the list or the map.",
  );
}

function showLevel(level) {
  const { field } = level;
  setTitle(`${field.field}: ${level.name}`, `${plural(field.documents[level.number], "document")}.`);
  byId("contents").append(...contentsOf(level));
}

function showTheme(theme) {
  setTitle(
    `Theme ${theme.number}: ${theme.name}`,
    `${percent(theme.share)} of all words, in ${plural(theme.topics.length, "topic")}.`,
  );
  const linesOf = (some) => some.map((topic) => line(topic, percent(topic.share)));
  const members = make("div", { id: "members" }, ...linesOf(theme.topics.slice(0, FIRST_TOPICS)));
  if (theme.topics.length > FIRST_TOPICS) {
    const more = make("button", { class: "more" }, `Show all ${theme.topics.length}`);
    more.addEventListener("click", () => {
      more.replaceWith(...linesOf(theme.topics.slice(FIRST_TOPICS)));
      members.children[FIRST_TOPICS].focus();
    });
    members.append(more);
  }
  const quotes = theme.quoted.map((topic) => quote(topics[topic].documents[0], topics[topic]));
  byId("contents").append(...section("Its topics", members));
  byId("others").replaceChildren();
  byId("details").replaceChildren(...sharesOf(theme), ...section("Documents", ...quotes));
}

function showTopic(topic) {
  setTitle(
    `Topic ${topic.number}: ${topic.name}`,
    `${percent(topic.share)} of all words.`,
    topic.background ? ` ${BACKGROUND}` : "",
    topic.brief ? " It is among the smallest of very many topics, so it is shown in brief." : "",
    faults(topic),
  );
  byId("others").replaceChildren(
    ...Object.entries(topic.others).flatMap(([name, tokens]) =>
      section(name, make("p", {}, ...separated(tokens.map((own) => tag(name, own)), " · "))),
    ),
  );
  const neighbours = topic.neighbours.map(([n, cosine]) => line(topics[n], cosine.toFixed(2)));
  byId("details").replaceChildren(
    ...(topic.shares && !topic.dead ? sharesOf(topic) : []),
    ...section("Documents", ...topic.documents.map((own) => quote(own))),
    ...section("Nearest topics, by cosine", ...neighbours),
  );
}

// A token that is also a level leads to that level.
function tag(modality, token) {
  const level = levels.flat().find((own) => own.name === token && own.field.field === modality);
  return level ? linkTo(level, token) : token;
}

function quote([position, theta], topic) {
  const [id, date, snippet] = data.documents[position];
  const source = [id, date, `${Math.round(100 * theta)}% `].filter(Boolean).join(" · ");
  const [, title = "", rest] = snippet.match(/^(?:(.{1,200})\n\s*\n)?([^]*)/);
  return make(
    "blockquote",
    { dir: "auto" },
    make("small", {}, source, topic ? linkTo(topic, topic.name) : "this topic"),
    make("b", {}, title),
    title && " ",
    rest,
  );
}

function faults(topic) {
  const twins = topic.duplicates.map((n) => linkTo(topics[n], `${n}`));
  return make(
    "span",
    { class: "fault" },
    topic.dead ? " It is dead: it holds no words." : "",
    ...topic.junk.map((reason) => ` ${JUNK[reason]}`),
    ...(twins.length ? [" It nearly duplicates topic ", ...separated(twins, ", "), "."] : []),
  );
}

function showWords(item) {
  const words = ranked(item, +byId("relevance").value).slice(0, data.shownWords);
  const longest = Math.max(...words.flatMap(([, own, overall]) => [own, overall]));
  const bar = (value) => make("div", { style: `width: ${(100 * value) / longest}%` });
  byId("words").replaceChildren(
    ...words.map(([word, own, overall]) =>
      make(
        "tr",
        { title: `${word}: ${percent(own)} here, ${percent(overall)} overall` },
        make("th", {}, word),
        make("td", {}, bar(own), bar(overall)),
      ),
    ),
  );
}

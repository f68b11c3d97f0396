// What the page says about one topic, and about the training.

// A topic's shares in a field's levels. The data holds them in millionths.
function estimates(effects, topic) {
  const { shares, levels } = effects.topics[topic.number];
  return shares[0].map((_, i) => {
    const level = levels ? levels[i] : i;
    const [y, low, high] = shares.map((values) => values[i] / 1e6);
    const [name, documents] = [effects.levels[level], plural(effects.documents[level], "document")];
    return {
      level,
      name,
      y,
      low,
      high,
      readout: `${name}: ${percent(y)} (${percent(low)} to ${percent(high)}), ${documents}`,
    };
  });
}

function basis(effects) {
  const leftOut = effects.nLeftOut
    ? ` Left out: ${plural(effects.nLeftOut, "document")} with no ${effects.field} or no known word.`
    : "";
  return `${effects.basis}${leftOut}`;
}

function courseText(effects, topic) {
  const { trend, course } = effects.topics[topic.number];
  return trend ? `${ARROWS[trend]} It ${course}.` : "No clear rise or fall.";
}

function curve(effects, topic, attributes) {
  const inYears = effects.kind === "date" && !effects.levels[0].includes("-");
  const points = estimates(effects, topic).map((point) => ({
    ...point,
    x: effects.positions[point.level] - (inYears ? 0.5 : 0),
  })); // A year stands at its tick.
  const ticks = inYears ? wholeTicks : effects.kind === "date" ? dateTicks : numberTicks;
  const format = (share) => `${+(100 * share).toPrecision(3)}%`;
  return [
    make(
      "figure",
      attributes,
      ...chart(`Share by ${effects.field}`, points, { ticks, format, fromZero: true }),
      hint(`${courseText(effects, topic)} The band holds 95% intervals. ${basis(effects)}`),
    ),
  ];
}

function categories(effects, topic) {
  const rows = estimates(effects, topic);
  // Levels that have an order are all listed, in that order.
  if (effects.topics[topic.number].levels) rows.sort((a, b) => b.y - a.y);
  const longest = Math.max(...rows.map((row) => row.high)) || 1;
  const at = (value) => `${(100 * value) / longest}%`;
  const some =
    rows.length < effects.levels.length
      ? `The clearest ${rows.length} of ${effects.levels.length} levels`
      : "Shares";
  return [
    make(
      "table",
      { class: "levels" },
      ...rows.map(({ name, y, low, high, readout }) =>
        make(
          "tr",
          { title: readout },
          make("th", {}, name),
          make(
            "td",
            {},
            make(
              "div",
              { class: "interval" },
              make("span", { style: `left: ${at(low)}; width: ${at(high - low)}` }),
              make("i", { style: `left: ${at(y)}` }),
            ),
          ),
          make("td", {}, percent(y), make("small", {}, ` ${percent(low)} to ${percent(high)}`)),
        ),
      ),
    ),
    hint(`${some}, with 95% intervals. ${basis(effects)}`),
  ];
}

function eras(topic) {
  if (!topic.eras.length) return [];
  const endsOf = (period) => data.time.levels[period].split(" to ");
  return [
    make(
      "table",
      { id: "eras" },
      ...topic.eras.map(([first, last, frequent, marking]) => {
        const span = [...new Set([endsOf(first)[0], endsOf(last).at(-1)])].join(" to ");
        const words = [...new Set([...frequent, ...marking])];
        return make(
          "tr",
          {},
          make("th", {}, span),
          make(
            "td",
            {},
            ...separated(
              words.map((word) => (marking.includes(word) ? make("b", {}, word) : word)),
              " ",
            ),
          ),
        );
      }),
    ),
    hint("Bold words are clearly more frequent then than at other times."),
  ];
}

function quote([position, theta]) {
  const [id, date, snippet] = data.documents[position];
  const source = [id, date, `${Math.round(100 * theta)}% this topic`].filter(Boolean).join(" · ");
  const [, title = "", rest] = snippet.match(/^(?:(.{1,200})\n\s*\n)?([^]*)/);
  return make(
    "blockquote",
    { dir: "auto" },
    make("small", {}, source),
    make("b", {}, title),
    title && " ",
    rest,
  );
}

function faults(topic) {
  const twins = topic.duplicates.map((n) =>
    make("a", { href: `#${n}`, "data-topic": n, title: caption(topics[n], 7) }, `${n}`),
  );
  return make(
    "span",
    { class: "fault" },
    topic.dead ? " It is dead: it holds no words." : "",
    ...topic.junk.map((reason) => ` ${JUNK[reason]}`),
    ...(twins.length ? [" It nearly duplicates topic ", ...separated(twins, ", "), "."] : []),
  );
}

function showWords(topic) {
  const words = ranked(topic, +byId("relevance").value).slice(0, data.shownWords);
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

function showTopic(topic) {
  byId("heading").textContent = `Topic ${topic.number}: ${topic.name || caption(topic, 4)}`;
  byId("about").replaceChildren(
    `${percent(topic.share)} of all words.${topic.background ? " A background topic." : ""}`,
    faults(topic),
  );
  byId("others").replaceChildren(
    ...Object.entries(topic.others).flatMap(([name, tokens]) =>
      section(name, make("p", {}, tokens.join(" · "))),
    ),
  );
  const comparisons = topic.dead
    ? []
    : [
        ...section(
          "Share over time",
          ...(data.time ? curve(data.time, topic, { id: "trend" }) : []),
        ),
        ...section("Words by period", ...eras(topic)),
        ...data.effects.flatMap((effects) =>
          section(
            `Share by ${effects.field}`,
            ...(effects.positions ? curve(effects, topic, {}) : categories(effects, topic)),
          ),
        ),
      ];
  byId("details").replaceChildren(
    ...comparisons,
    ...section("Documents", ...topic.documents.map(quote)),
    ...section(
      "Nearest topics, by cosine",
      ...topic.neighbours.map(([number, cosine]) => link(topics[number], cosine.toFixed(2))),
    ),
  );
}

function showMissing(name) {
  byId("heading").textContent = `There is no topic ${name.slice(0, 40)}`;
  byId("about").textContent =
    `The topics of this report are numbered 0 to ${topics.length - 1}. Choose one from the list or the map.`;
}

function showTraining({ converged, verdict, curves }) {
  byId("verdict").textContent = verdict;
  byId("verdict").classList.toggle("fault", converged === false);
  for (const [key, values] of Object.entries(curves)) {
    const name = key.replaceAll("_", " ");
    const points = values.map(([x, y]) => ({ x, y, readout: `pass ${x}: ${y}` }));
    byId("curves").append(
      make(
        "figure",
        {},
        make("figcaption", {}, name),
        ...chart(name, points, {
          ticks: wholeTicks,
          format: (value) => `${+value.toPrecision(5)}`,
        }),
      ),
    );
  }
  byId("training").hidden = !verdict && !byId("curves").children.length;
}

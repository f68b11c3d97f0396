// Showing shares by a field: an item's in the levels, and the items' in one level.

const SPARK = { width: 90, height: 24 };

// An item's shares in a field's levels. The data holds them in millionths.
function estimates(field, item) {
  const own = item.shares[field.number];
  return own.values[0].map((_, i) => {
    const level = levels[field.number][own.levels ? own.levels[i] : i];
    const [y, low, high] = own.values.map((values) => values[i] / 1e6);
    const weight = field.documents[level.number];
    const interval = `${percent(low)} to ${percent(high)}`;
    const readout = `${level.name}: ${percent(y)} (${interval}), ${plural(weight, "document")}`;
    return { level, y, low, high, weight, readout };
  });
}

function basis(field) {
  const leftOut = field.nLeftOut
    ? ` Left out: ${plural(field.nLeftOut, "document")} with no ${field.field} or no known word.`
    : "";
  return `${field.basis}${leftOut}`;
}

function curve(field, item, attributes) {
  const inYears = field.kind === "date" && !field.levels[0].includes("-");
  const points = estimates(field, item).map((point) => ({
    ...point,
    x: field.positions[point.level.number] - (inYears ? 0.5 : 0), // A year stands at its tick.
  }));
  const ticks = inYears ? wholeTicks : field.kind === "date" ? dateTicks : numberTicks;
  const format = (share) => `${+(100 * share).toPrecision(3)}%`;
  const { course } = item.shares[field.number];
  const isTime = data.hasTime && !field.number;
  const arrow = isTime && item.trend ? `${ARROWS[item.trend]} ` : "";
  const said = course ? `${arrow}It ${course}.` : "No clear rise or fall.";
  const top = topOf(points);
  const thin = points.some((point) => isVague(point, top))
    ? " A hollow point has too few documents to tell."
    : "";
  return make(
    "figure",
    attributes,
    ...chart(`Share by ${field.field}`, points, { ticks, format, top }),
    hint(`${said} The band holds 95% intervals.${thin} ${basis(field)}`),
  );
}

function sparkline(item) {
  const field = fields[0];
  const all = estimates(field, item);
  const top = topOf(all);
  const first = field.positions[0];
  const span = field.positions.at(-1) - first || 1;
  const points = all
    .filter((point) => !isVague(point, top))
    .map((point) => {
      const x = (SPARK.width * (field.positions[point.level.number] - first)) / span;
      return `${x},${SPARK.height * (1 - Math.min(point.y / top, 1))}`;
    });
  return make(
    "svg",
    { class: "spark", viewBox: `0 0 ${SPARK.width} ${SPARK.height}`, "aria-hidden": true },
    make("polyline", { points: points.join(" "), stroke: item.colour }),
  );
}

// Each row has a heading, a share with its interval, and a note.
function intervalTable(rows) {
  const longest = Math.max(...rows.map((row) => row.high)) || 1;
  const at = (value) => `${(100 * value) / longest}%`;
  const shown = rows.map(({ heading, y, low, high, note }) => {
    const interval = make(
      "div",
      { class: "interval" },
      make("span", { style: `left: ${at(low)}; width: ${at(high - low)}` }),
      make("i", { style: `left: ${at(y)}` }),
    );
    return make(
      "tr",
      { title: `${percent(y)} (${percent(low)} to ${percent(high)})` },
      make("th", {}, heading),
      make("td", {}, interval),
      make("td", {}, percent(y), make("small", {}, ` ${note}`)),
    );
  });
  return make("table", { class: "levels" }, ...shown);
}

function categories(field, item) {
  const all = estimates(field, item);
  const { shown } = item.shares[field.number];
  // Levels that have an order are all listed, in that order.
  const chosen = shown ? shown.map((n) => all.find((row) => row.level.number === n)) : all;
  if (!chosen.length) return [hint(`It stands out in no level that has enough documents.`)];
  const rows = chosen.map((row) => ({
    ...row,
    heading: linkTo(row.level, row.level.name),
    note: `of ${plural(row.weight, "document")}`,
  }));
  const some =
    rows.length < field.levels.length
      ? `The levels in which it stands out, ${rows.length} of ${field.levels.length}`
      : "Shares";
  return [intervalTable(rows), hint(`${some}, with 95% intervals. ${basis(field)}`)];
}

function sharesOf(item) {
  return fields.flatMap((field) => {
    if (data.hasTime && !field.number) {
      const trend = section("Share over time", curve(field, item, { id: "trend" }));
      return [...trend, ...section("Words by period", ...eras(item))];
    }
    const shown = field.positions ? [curve(field, item, {})] : categories(field, item);
    return section(`Share by ${field.field}`, ...shown);
  });
}

function eras(item) {
  if (!item.eras?.length) return [];
  const endsOf = (period) => fields[0].levels[period].split(" to ");
  const rows = item.eras.map(([first, last, frequent, marking]) => {
    const span = [...new Set([endsOf(first)[0], endsOf(last).at(-1)])].join(" to ");
    const words = [...new Set([...frequent, ...marking])];
    const shown = words.map((word) => (marking.includes(word) ? make("b", {}, word) : word));
    return make("tr", {}, make("th", {}, span), make("td", {}, ...separated(shown, " ")));
  });
  return [
    make("table", { id: "eras" }, ...rows),
    hint("Bold words are clearly more frequent then than at other times."),
  ];
}

// The topics and the themes of one level, by their shares in it.
function contentsOf(level) {
  const { field, number } = level;
  const row = (item, [y, low, high]) => ({
    heading: linkTo(item, swatch(item), item.name),
    y: y / 1e6,
    low: low / 1e6,
    high: high / 1e6,
    note: `here, ${percent(item.share)} in all`,
  });
  const leaders = field.leaders[number];
  const ofTopics = leaders.topics.map((topic, i) => {
    const values = leaders.values.map((own) => own[i]);
    return row(topics[topic], values);
  });
  const ofThemes = themes.map((theme) => {
    const values = theme.shares[field.number].values.map((own) => own[number]);
    return row(theme, values);
  });
  const largest = ofThemes.filter((own) => own.y >= 0.01).sort((a, b) => b.y - a.y);
  return [
    ...section("Its largest topics", intervalTable(ofTopics)),
    ...(hasThemes ? section("Its themes", intervalTable(largest)) : []),
    hint(`Shares of its words, with 95% intervals. ${basis(field)}`),
  ];
}

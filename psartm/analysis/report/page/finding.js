// Finding topics, themes and levels by a word.

const MOST_OTHER_HITS = 6;

// An item's name and words, the most telling first, with a space before and after each.
// A phrase counts as its words.
function searchedText(item) {
  if (item.text === undefined) {
    const texts = [item.name];
    if (item.kind === "topic") {
      const words = ranked(item, USUAL_RELEVANCE).filter(([, own, overall]) => own >= overall / 2);
      texts.unshift(`${item.number}`);
      texts.push(...words.map(([word]) => word), ...Object.values(item.others).flat());
    }
    item.text = ` ${texts.map((text) => piecesOf(text).join(" ")).join(" | ")} `;
  }
  return item.text;
}

// Each term matches whole words. Only if nothing has it as a word does it match the starts of
// words, and only then any part of one. The earlier an item has the terms, the better it matches.
function found(query, candidates) {
  const pieces = piecesOf(query);
  const terms = pieces.length ? pieces : [query];
  const others = [...levels.flat(), ...themes.filter((theme) => theme.topics.length > 1)];
  const isAnywhere = (pattern) =>
    [others, topics].some((own) => own.some((item) => searchedText(item).includes(pattern)));
  const patterns = terms.map((term) => [` ${term} `, ` ${term}`].find(isAnywhere) ?? term);

  function matching(some) {
    const placed = some.map((item) => {
      const places = patterns.map((pattern) => searchedText(item).indexOf(pattern));
      const before = searchedText(item).slice(0, Math.max(...places));
      return { item, isFound: !places.includes(-1), rank: before.split("|").length };
    });
    const hits = placed.filter((own) => own.isFound).sort((a, b) => a.rank - b.rank);
    return hits.map((own) => own.item);
  }

  // The topics of a level that the query names come first, by their share in it.
  const isNamed = (item) => searchedText(item) === ` ${terms.join(" ")} `;
  const besides = matching(others);
  const named = besides.filter(isNamed);
  const offered = new Set(candidates);
  const leaders = named.flatMap(leadersOf).filter((topic) => offered.has(topic));
  return {
    named,
    matches: [...new Set([...leaders, ...matching(candidates)])],
    others: besides.filter((item) => !isNamed(item)).slice(0, MOST_OTHER_HITS),
    partial: terms.filter((_, i) => !patterns[i].endsWith(" ")),
  };
}

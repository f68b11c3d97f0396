// Making elements, and writing numbers.

const byId = (id) => document.getElementById(id);
const SVG = new Set(["svg", "g", "circle", "text", "title", "line", "polyline", "polygon", "tspan"]);

// Children that are strings become text nodes, so no text is ever parsed as markup.
function make(tag, attributes, ...children) {
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const section = (title, ...nodes) => (nodes.length ? [make("h3", {}, title), ...nodes] : []);
const hint = (text) => make("p", { class: "hint" }, text);
const separated = (nodes, mark) => nodes.flatMap((node, i) => (i ? [mark, node] : [node]));

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function percent(share) {
  const decimals = share >= 0.01 || share === 0 ? 1 : share >= 0.0005 ? 2 : 3;
  return `${(100 * share).toFixed(decimals)}%`;
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const piecesOf = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .split(/[^\p{L}\p{M}\p{N}]+/u)
    .filter(Boolean);

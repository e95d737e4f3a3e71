// The slider, the cluster lists and the search. Python computed every number.
// Values reach the page only as text nodes.
"use strict";

const MAX_RESULTS = 10; // clusters that a search shows
const PAGE_SIZE = 12; // records that a cluster shows at a time

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const normalizeText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function formatValue(key, value) {
  if (value === null) return "not yet written";
  if (value === undefined) return "undefined"; // its denominator is 0
  if (key === "threshold") return value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });
  if (key.startsWith("estimated")) return `≈ ${value.toFixed(3)}`;
  return ["precision", "recall", "fmeasure"].includes(key) ? value.toFixed(4) : value.toLocaleString("en");
}

function initializeSlider(slider) {
  const curve = readJson("curve");
  const showRow = () => {
    const row = curve[slider.value];
    for (const element of document.querySelectorAll("[data-show]")) {
      const key = element.dataset.show;
      element.textContent = formatValue(key, row[key]);
      element.classList.toggle("absent", typeof row[key] !== "number");
    }
    for (const line of document.querySelectorAll(".threshold-line")) {
      line.setAttribute("transform", `translate(${100 * row.threshold})`);
    }
    slider.setAttribute("aria-valuetext", `${formatValue("threshold", row.threshold)}, ${formatCount(row.links, "link")}`);
  };
  slider.addEventListener("input", showRow);
  document.getElementById("reset").addEventListener("click", () => {
    slider.value = slider.defaultValue;
    showRow();
  });
  showRow();
}

// Columnar: record n has ids[n] and is in clusters[n]. Link n joins first[n] and second[n].
// The links are sorted, weakest first.
const data = readJson("records");

function findIndices(array, predicate) {
  const indices = [];
  array.forEach((value, index) => predicate(value) && indices.push(index));
  return indices;
}

function renderRecord(record, majorityValues, isHit) {
  const cells = data.attributes.map(([name, values], index) => {
    const value = createElement("bdi", "", values[record]);
    const differs = values[record] && normalizeText(values[record]) !== majorityValues[index];
    return createElement("div", "", createElement("small", "", name), differs ? createElement("mark", "", value) : value);
  });
  const card = createElement("div", isHit ? "record hit" : "record", createElement("b", "", createElement("bdi", "", data.ids[record])), ...cells);
  card.style.gridRow = `span ${cells.length + 1}`;
  return card;
}

function renderLinks(links) {
  const renderId = (record) => createElement("td", "", createElement("bdi", "", data.ids[record]));
  const rows = links.map((link) => createElement("tr", "",
    renderId(data.first[link]), renderId(data.second[link]), createElement("td", "number", data.scores[link].toFixed(4))));
  const header = createElement("tr", "", ...["Link from", "to", "Score"].map((name) => createElement("th", "", name)));
  return createElement("table", "", header, ...rows);
}

// Return the most frequent value. If two are tied, all the values differ from it.
function findMajority(values) {
  const groups = [...Map.groupBy(values.filter(Boolean), (value) => value).values()].sort((a, b) => b.length - a.length);
  return groups[0]?.length === groups[1]?.length ? null : groups[0][0];
}

function renderCluster(cluster, hits = new Set()) {
  const size = data.sizes[cluster];
  const links = findIndices(data.first, (record) => data.clusters[record] === cluster);
  const members = findIndices(data.clusters, (other) => other === cluster);
  const ends = links.flatMap((link) => [data.first[link], data.second[link]]);
  const records = [...new Set([...members.filter((record) => hits.has(record)), ...ends, ...members])];
  const majorityValues = data.attributes.map(([, values]) => findMajority(records.map((record) => normalizeText(values[record]))));
  const preview = data.attributes.slice(0, 3).map(([, values]) => values[records[0]]).join(" ").slice(0, 60);
  const summary = createElement("summary", "",
    createElement("b", "", size === 1 ? "1 unlinked record" : formatCount(size, "record")),
    createElement("bdi", "", `${data.ids[records[0]]} ${preview}`),
    createElement("span", "", links.length ? `weakest link ${data.scores[links[0]].toFixed(4)}` : ""));
  const body = createElement("div", "");
  const button = createElement("button", "screen-only", "Show more records");
  let shownCount = 0;
  const showMore = () => {
    const shown = new Set(records.slice(0, (shownCount += PAGE_SIZE)));
    const shownLinks = links.filter((link) => shown.has(data.first[link]) || shown.has(data.second[link])).slice(0, shownCount);
    body.replaceChildren(createElement("div", "records", ...[...shown].map((record) => renderRecord(record, majorityValues, hits.has(record)))));
    if (shownLinks.length) body.append(renderLinks(shownLinks));
    if (shown.size < size) body.append(createElement("p", "aside", `These are ${shown.size} of its ${formatCount(size, "record")}.`));
    if (size === members.length && links.length < size - 1) body.append(createElement("p", "aside", "Labels or clustering joined some of these records without a candidate pair."));
    button.hidden = shown.size === records.length;
  };
  button.addEventListener("click", showMore);
  showMore();
  return createElement("details", "cluster", summary, body, button);
}

let searchTexts; // built on the first search

function searchRecords(query) {
  const status = document.getElementById("search-status");
  const results = document.getElementById("results");
  const text = normalizeText(query).trim();
  if (!text) {
    status.textContent = "";
    results.replaceChildren();
    return;
  }
  searchTexts ??= data.ids.map((id, record) => normalizeText([id, ...data.attributes.map(([, values]) => values[record])].join("\n")));
  const words = text.split(/\s+/);
  const hits = findIndices(searchTexts, (candidate) => words.every((word) => candidate.includes(word)));
  // An id or a value that equals the query ranks above one that contains it.
  const idHits = hits.filter((record) => `:${normalizeText(data.ids[record])}`.endsWith(`:${text}`));
  const valueHits = hits.filter((record) => `${searchTexts[record]}\n`.includes(`\n${text}\n`));
  const clusters = [...new Set([...idHits, ...valueHits, ...hits].map((record) => data.clusters[record]))];
  const hitSet = new Set(hits);
  const elements = clusters.slice(0, MAX_RESULTS).map((cluster) => renderCluster(cluster, hitSet));
  if (elements.length) elements[0].open = true;
  results.replaceChildren(...elements);
  status.textContent = !hits.length ? status.dataset.notFound
    : `Found ${formatCount(hits.length, "record")} in ${formatCount(clusters.length, "cluster")}.`
      + (clusters.length > MAX_RESULTS ? ` These are the first ${MAX_RESULTS}.` : "");
}

const slider = document.getElementById("slider");
if (slider) initializeSlider(slider);
for (const name of ["largest", "weakest"]) {
  const elements = data[name].map((cluster) => renderCluster(cluster));
  if (elements.length) elements[0].open = true;
  document.getElementById(name)?.append(...elements);
}
const queryInput = document.getElementById("query");
queryInput.addEventListener("input", () => searchRecords(queryInput.value));

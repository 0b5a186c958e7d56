// The /rm/ page. It holds the whole state, and draws one page of it at most once a frame.
import "../times.js";
import "../visits.js";
import { follow } from "./follow.js";
import { LISTS, drawEntry, drawPool, drawSlices, fill, number, showList } from "./rows.js";

const PAGE_SIZE = 100;
const FILTERS = new Map([
  ["all", () => true],
  ["jobs", (entry) => entry.kind === "job"],
  ["sessions", (entry) => entry.kind === "session"],
  ["reservations", (entry) => entry.kind === "reservation"],
  ["changing", (entry) => entry.additions.length || entry.removals.length],
  ["waiting", (entry) => entry.reason && !entry.refused],
  ["refused", (entry) => entry.refused],
]);

const byId = (id) => document.getElementById(id);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
let state, frame;

function link(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `?${query}`;
}

function matches(entry, words) {
  const hosts = LISTS.flatMap((list) => entry[list].map((grant) => grant.host));
  const text = [`#${entry.id}`, entry.name, entry.user, entry.pool, ...hosts].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function draw() {
  const entries = [...state.entries.values()].sort((a, b) => a.id - b.id);
  for (const list of LISTS) {
    fill(byId("totals"), { [list]: number(sum(entries, (entry) => entry[list].length)) });
  }
  // Demand can be thousands of times the farm, so its bar stops at the cores shared out.
  const scale = sum(state.pools, (pool) => pool.share) || 1;
  showList(byId("pools"), "pool-row", state.pools, (row, pool) => drawPool(row, pool, scale));
  const sliced = entries.filter((entry) => entry.slices && !entry.refused);
  byId("sliced").hidden = !sliced.length;
  showList(byId("slices"), "slices-row", sliced, drawSlices);
  drawEntries(entries);
}

function drawEntries(entries) {
  const query = new URLSearchParams(location.search);
  const words = (query.get("q") ?? "").toLowerCase().match(/\S+/g);
  const found = words ? entries.filter((entry) => matches(entry, words)) : entries;
  const chosen = FILTERS.has(query.get("show")) ? query.get("show") : "all";
  const chips = [...FILTERS].map(([id, wanted]) => ({ id, count: found.filter(wanted).length }));
  showList(byId("chips"), "chip", chips, (chip, { id, count }) => {
    fill(chip, { label: id, count: number(count) });
    chip.href = link({ show: id === "all" ? "" : id, page: "" });
    chip.classList.toggle("none", !count);
    chip.ariaCurrent = id === chosen ? "true" : null;
  });

  const listed = found.filter(FILTERS.get(chosen));
  const pages = Math.ceil(listed.length / PAGE_SIZE);
  const page = Math.max(Math.min(parseInt(query.get("page")) || 1, pages), 1);
  const start = (page - 1) * PAGE_SIZE;
  const shown = listed.slice(start, start + PAGE_SIZE);
  showList(byId("entries"), "entry-row", shown, drawEntry);
  const range = `${number(start + 1)}–${number(start + shown.length)}`;
  byId("range").textContent = `${range} of ${number(listed.length)}`;
  Object.assign(byId("page-previous"), { href: link({ page: page - 1 }), hidden: page <= 1 });
  Object.assign(byId("page-next"), { href: link({ page: page + 1 }), hidden: page >= pages });
  byId("listed").hidden = !listed.length;
  byId("idle").hidden = entries.length > 0;
  byId("no-match").hidden = listed.length > 0 || !entries.length;
}

function drawSoon() {
  cancelAnimationFrame(frame);
  if (state) frame = requestAnimationFrame(draw);
}

function visit(url) {
  history.replaceState(null, "", url);
  drawSoon();
}

const search = byId("search");
search.addEventListener("submit", (event) => event.preventDefault());
search.addEventListener("input", () => visit(link({ q: search.q.value, page: "" })));

document.addEventListener("click", (event) => {
  const choice = event.target.closest("a[data-choose]");
  if (!choice || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(choice.href);
  if (choice.closest(".pager")) scrollTo(0, 0);
});

follow((fresh) => {
  state = fresh;
  drawSoon();
});

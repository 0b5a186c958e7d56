// Turns pools and entries into table rows. Users' text goes in only as text.
export const LISTS = ["existing", "additions", "removals"];
const GRANTS_SHOWN = 6;
const GRANTS_ADDED = 200;

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
export const number = numbers.format;

function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  const unit = ["B", "KB", "MB", "GB", "TB", "PB"][power];
  return bytes ? `${+(bytes / 1024 ** power).toFixed(1)} ${unit}` : "–";
}

function coreTime(hours) {
  if (!hours) return "–";
  return hours < 0.1 ? `${Math.ceil(hours * 3600)} core-s` : `${number(hours)} core-h`;
}

function write(element, text) {
  // Writing the same text again would clear a selection.
  if (element.textContent !== text) element.textContent = text;
}

export function fill(parent, fields) {
  for (const [name, text] of Object.entries(fields)) {
    write(parent.querySelector(`[data-field=${name}]`), text);
  }
}

/** One child for each item, in order. Children are kept, and so are focus and selection. */
export function showList(parent, templateId, items, draw) {
  const template = document.getElementById(templateId).content.firstElementChild;
  const ids = new Set(items.map((item) => `${parent.id}-${item.id}`));
  for (const child of [...parent.children]) if (!ids.has(child.id)) child.remove();
  let next = parent.firstElementChild;
  for (const item of items) {
    const id = `${parent.id}-${item.id}`;
    const child = document.getElementById(id) ?? Object.assign(template.cloneNode(true), { id });
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
    if (child.item !== item) draw(child, (child.item = item));
  }
}

function linkTo(row, id) {
  const link = row.querySelector("[data-under]");
  link.href = `${link.dataset.under}${id}/`;
}

export function drawPool(row, pool, scale) {
  linkTo(row, pool.id);
  const cores = { share: pool.share, use: pool.used_cores, demand: pool.demand };
  fill(row, { name: pool.name, lost: coreTime(pool.core_hours_lost) });
  for (const [name, value] of Object.entries(cores)) {
    fill(row, { [name]: number(value) });
    row.querySelector(`.${name}`).style.setProperty("--at", `${Math.min(value / scale, 1) * 100}%`);
  }
  row.querySelector(".tag").hidden = !pool.over_budget;
  row.querySelector(".share").hidden = !pool.share;
}

export function drawSlices(row, { id, name, slices, existing, additions }) {
  linkTo(row, id);
  fill(row, {
    name,
    id: `#${id}`,
    host: (existing[0] ?? additions[0])?.host ?? "not assigned",
    use: `${number(slices.in_use)} / ${number(slices.total)}`,
    available: slices.full && slices.total ? "full" : number(slices.available),
  });
  Object.assign(row.querySelector("progress"), { max: slices.total || 1, value: slices.in_use });
}

export function drawEntry(row, entry) {
  fill(row, {
    kind: entry.kind,
    name: entry.name,
    who: `#${entry.id} · ${entry.user}`,
    reason: entry.reason,
    pool: entry.pool,
    memory: entry.refused ? "–" : size(entry.memory_per_process),
  });
  const link = row.querySelector("[data-job]");
  if (entry.kind in link.dataset) link.href = `${link.dataset[entry.kind]}${entry.id}/`;
  row.querySelector(".reason .state").hidden = !entry.refused;
  for (const list of LISTS) drawGrants(row.querySelector(`[data-list=${list}]`), entry[list]);
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function drawGrants(cell, grants) {
  const limit = Number(cell.dataset.limit ?? GRANTS_SHOWN);
  const parts = grants.slice(0, limit).map((grant) => {
    const facts = [`Grant ${grant.id} on ${grant.host}`, `${grant.cores} cores`, size(grant.memory)];
    if (grant.reservation) facts.push(`inside reservation ${grant.reservation}`);
    if (grant.purged) facts.push("its host is lost");
    return element("span", {
      className: grant.purged ? "grant purged" : "grant",
      textContent: `${grant.host}.${grant.id}`,
      title: facts.join(", "),
    });
  });
  // The button stays in place, so that a change between press and release loses no click.
  const more = cell.querySelector("button") ?? element("button", { type: "button" });
  for (const old of cell.querySelectorAll("b, .grant")) old.remove();
  cell.prepend(element("b", { textContent: number(grants.length) }), ...parts);
  const hidden = grants.length - limit;
  if (grants.length <= GRANTS_SHOWN) return more.remove();
  write(more, hidden > 0 ? `${number(hidden)} more` : "fewer");
  more.onclick = () => {
    cell.dataset.limit = hidden > 0 ? limit + GRANTS_ADDED : GRANTS_SHOWN;
    drawGrants(cell, grants);
  };
  if (!more.isConnected) cell.append(more);
}

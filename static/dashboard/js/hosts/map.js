// The map: a cell for each host, filled as high as its cores are booked and marked with its
// state's shape. Only cells that changed are touched. The table serves the keyboard.

const map = document.getElementById("map");
const cells = new Map();
const DENSE = 600;
let drawn, layout;

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function layOut(racks) {
  cells.clear();
  const groups = racks.map(([rack, hosts]) => {
    const grid = element("div", { className: "cells", ariaHidden: "true" });
    for (const [id] of hosts) {
      cells.set(id, element("a", { href: `${map.dataset.hosts}${id}/`, tabIndex: -1 }));
      grid.append(cells.get(id));
    }
    const label = element(rack ? "a" : "span", { textContent: rack || "No rack" });
    if (rack) label.href = `?${new URLSearchParams({ rack })}`;
    const group = element("div", { className: "rack" });
    group.style.setProperty("--columns", Math.max(Math.min(hosts.length, 10), Math.ceil(hosts.length / 8)));
    group.append(label, grid);
    return group;
  });
  map.replaceChildren(...groups);
  map.classList.toggle("dense", cells.size > DENSE);
  map.hidden = !cells.size;
}

function draw() {
  const data = document.getElementById("map-data").dataset.racks;
  if (data === drawn) return;
  const racks = JSON.parse((drawn = data));
  const wanted = JSON.stringify(racks.map(([rack, hosts]) => [rack, hosts.map(([id]) => id)]));
  if (wanted !== layout) layOut(racks);
  layout = wanted;
  for (const [id, name, state, used, cores] of racks.flatMap(([, hosts]) => hosts)) {
    const cell = cells.get(id);
    const title = `${name}: ${state.replaceAll("_", " ")}, ${used / 1000} of ${cores / 1000} cores booked`;
    if (cell.title === title) continue;
    Object.assign(cell, { title, className: `is-${state}` });
    cell.style.setProperty("--load", `${used && Math.max(12, (100 * used) / cores)}%`);
  }
}

document.addEventListener("regions:shown", draw);
draw();

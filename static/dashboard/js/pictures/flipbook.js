// Flips through the contact sheet's tiles. The frame shown is the URL's fragment, such as #1040.
const part = (id) => document.getElementById(id);
const [screen, blank, play, scrub] = ["screen", "blank", "play", "scrub"].map(part);

let tiles = [];
let place = 0;
let number = location.hash.slice(1);
let timer = null;

function show(index, { chosen = true } = {}) {
  place = (index + tiles.length) % tiles.length;
  const tile = tiles[place];
  const picture = tile.querySelector("img");
  if (chosen) number = tile.dataset.number;
  if (picture) screen.src = picture.src;
  screen.alt = `Frame ${tile.dataset.number}`;
  screen.hidden = !picture;
  blank.hidden = Boolean(picture);
  blank.textContent = tile.querySelector(".gap")?.textContent ?? "";
  scrub.value = place;
  scrub.setAttribute("aria-valuetext", tile.dataset.number);
  part("shown-number").textContent = screen.alt;
  part("shown-about").textContent = tile.title;
  part("shown-link").href = tile.dataset.link;
  document.querySelector(".tile[aria-current]")?.removeAttribute("aria-current");
  tile.setAttribute("aria-current", "true");
}

// The sheet loads only what is in view; playing and scrubbing need it all.
function preload() {
  for (const picture of document.querySelectorAll(".tile img")) picture.loading = "eager";
}

function start() {
  clearInterval(timer);
  preload();
  timer = setInterval(() => show(place + 1), 1000 / part("rate").value);
  play.textContent = "Pause";
}

function stop() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

function rest(index) {
  stop();
  show(index);
  history.replaceState(null, "", `#${number}`);
}

function readSheet() {
  tiles = [...document.querySelectorAll(".tile")];
  part("flipbook").hidden = !tiles.length;
  if (!tiles.length) return stop();
  scrub.max = tiles.length - 1;
  if (timer) preload();
  const index = tiles.findIndex((tile) => tile.dataset.number === number);
  show(Math.max(index, 0), { chosen: false });
}

const toggle = () => (timer ? rest(place) : start());

play.addEventListener("click", toggle);
part("rate").addEventListener("change", () => timer && start());
scrub.addEventListener("pointerdown", preload);
scrub.addEventListener("input", () => {
  stop();
  show(scrub.valueAsNumber);
});
scrub.addEventListener("change", () => rest(place));

document.addEventListener("click", (event) => {
  const tile = event.target.closest(".tile");
  if (tile) rest(tiles.indexOf(tile));
});

document.addEventListener("keydown", (event) => {
  const isTaken = event.target.closest("select, textarea, dialog, input:not(#scrub)");
  if (isTaken || !tiles.length || event.altKey || event.ctrlKey || event.metaKey) return;
  const next = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: -1 }[event.key];
  if (next !== undefined) {
    rest(next);
    tiles[place].scrollIntoView({ block: "nearest" });
  } else if (event.key === " " && !event.target.closest("button:not(.tile)")) toggle();
  else return;
  event.preventDefault();
});

// Or the space bar would also press the tile that has the focus.
document.addEventListener("keyup", (event) => {
  if (event.key === " " && event.target.closest(".tile")) event.preventDefault();
});

document.addEventListener("regions:shown", readSheet);
readSheet();

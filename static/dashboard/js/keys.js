// The keyboard: g and a letter for a page, j and k along a list, ? for the sheet that says so.
const ROWS = "main [data-entry], main tbody tr:has(a[href])";
const JUMP_WITHIN = 1500;

const sheet = document.getElementById("keys");
let jumpUntil = 0;
let place = -1; // Where the focus last was, for when its row has left the list.

function step(by) {
  const rows = [...document.querySelectorAll(ROWS)].filter((row) => row.checkVisibility());
  const focused = rows.findIndex((row) => row.contains(document.activeElement));
  if (focused >= 0) place = focused + by;
  place = Math.max(0, Math.min(place, rows.length - 1));
  const row = rows[place];
  const link = row?.querySelector("[data-row-link]") ?? row?.querySelector("a[href]");
  link?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

const keyed = (within, key) => within?.querySelector(`[data-key="${CSS.escape(key)}"]`);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  const typing = "input:not([type=checkbox]), textarea, select, [contenteditable]";
  if (event.target.closest(typing) || document.querySelector("dialog[open]")) return;
  const jumping = event.timeStamp < jumpUntil;
  jumpUntil = 0;
  if (jumping) keyed(document.querySelector(".bar nav"), event.key)?.click();
  else if (event.key === "g") jumpUntil = event.timeStamp + JUMP_WITHIN;
  else if (event.key === "j") step(1);
  else if (event.key === "k") step(-1);
  else if (event.key === "?") sheet.showModal();
  else if (!event.repeat) keyed(event.target.closest(ROWS), event.key)?.click();
});

document.querySelector("[data-show-keys]").addEventListener("click", () => sheet.showModal());

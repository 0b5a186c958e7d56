// A `data-ask` button opens the form at its URL; one with no query gets the page's filter.
// A refused form stays open, with what was typed and why it was refused.

import { openForm } from "../dialogs.js";

const dialog = document.getElementById("ask");

const ask = (url) => openForm(dialog, url.includes("?") ? url : url + location.search);

/** When the reader's clock next shows `HH:MM`. */
function nextTime(text) {
  const at = new Date();
  at.setHours(...text.split(":").map(Number), 0, 0);
  if (at < new Date()) at.setDate(at.getDate() + 1);
  return at.toISOString();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-ask]")) ask(target.dataset.ask);
  else if (target.matches("#ask [data-close]")) dialog.close();
});

dialog.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-next-time]")) return;
  const by = (target.form.elements.by.value = target.value && nextTime(target.value));
  if (by) dialog.querySelector("farm-time").setAttribute("at", by);
  dialog.querySelector("[data-with-time]").hidden = !by;
  dialog.querySelector("[data-without-time]").hidden = Boolean(by);
});

dialog.addEventListener("submit", () => (dialog.querySelector(".primary").disabled = true));

dialog.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.response?.status === 200) return dialog.close();
  const refusal = dialog.querySelector("[data-refusal]");
  refusal.replaceChildren(...document.getElementById("notices").children);
  refusal.hidden = false;
  dialog.querySelector(".primary").disabled = false;
});

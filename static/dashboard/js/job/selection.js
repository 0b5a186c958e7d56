// The selection is the URL's layer, range and state. An action on it first asks how many that is.
import { refresh } from "../visits.js";

const dialog = document.getElementById("selection");
const field = document.getElementById("range");

export function select(layer, range) {
  const url = new URL(location);
  for (const name of ["layer", "page", "frame", "attempt", "state"]) url.searchParams.delete(name);
  if (layer) url.searchParams.set("layer", layer);
  url.searchParams.set("range", range);
  history.pushState(null, "", url);
  field.value = range;
  return refresh();
}

document.addEventListener("regions:shown", () => {
  if (document.activeElement === field) return;
  field.value = new URLSearchParams(location.search).get("range") ?? "";
});

document.addEventListener("click", async ({ target }) => {
  if (target.matches("#selection [data-close]")) dialog.close();
  if (!target.matches("[data-operation]")) return;
  const query = new URLSearchParams(location.search);
  query.set("operation", target.dataset.operation);
  target.classList.add("htmx-request");
  const response = await fetch(`${target.parentElement.dataset.countUrl}?${query}`).catch(() => null);
  target.classList.remove("htmx-request");
  if (response?.redirected) return location.reload();
  const form = dialog.querySelector("form");
  if (response?.ok) form.innerHTML = await response.text();
  else form.textContent = "The server did not count the frames, so nothing was done. Try again.";
  dialog.showModal();
});

dialog?.addEventListener("htmx:after:request", () => dialog.close());
dialog?.addEventListener("htmx:error", () => dialog.close());

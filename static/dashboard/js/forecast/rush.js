// A rush's forecast follows the length of the boost, as it is typed.
import "./axis.js";
import { refresh } from "../visits.js";

let typing;

document.querySelector("#boost [name=duration]")?.addEventListener("input", ({ target }) => {
  history.replaceState(null, "", `?${new URLSearchParams({ duration: target.value })}`);
  clearTimeout(typing);
  typing = setTimeout(refresh, 500);
});

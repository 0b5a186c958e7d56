// Edits a setting where it stands. The form is outside every region, so updates leave it alone.
import { watch } from "../live.js";

const editor = document.getElementById("editor");
let opener = null;

function open(setting) {
  opener = setting;
  const fields = editor.elements;
  fields.setting.value = setting.dataset.setting;
  fields.layer.value = setting.dataset.layer;
  fields.value.value = setting.dataset.value;
  editor.querySelector("label span").textContent = setting.title;
  editor.querySelector("p").textContent = setting.dataset.hint;
  editor.classList.toggle("long", setting.dataset.setting === "command");
  setting.scrollIntoView({ block: "nearest", inline: "nearest" });
  editor.togglePopover(true);
  const { left, bottom } = setting.getBoundingClientRect();
  const furthest = document.documentElement.clientWidth - editor.offsetWidth - 8;
  editor.style.left = `${Math.max(8, Math.min(left - 12, furthest))}px`;
  editor.style.top = `${bottom + scrollY + 4}px`;
  fields.value.focus();
  fields.value.select();
}

// `?edit=KEY` opens a setting once: the layer's if one is chosen, or else the job's.
function openRequested() {
  const url = new URL(location);
  const key = url.searchParams.get("edit");
  const owners = key ? [url.searchParams.get("layer"), "job"] : [];
  const setting = owners.map((id) => document.getElementById(`setting-${id}-${key}`)).find(Boolean);
  if (!setting) return;
  url.searchParams.delete("edit");
  history.replaceState(null, "", url);
  watch();
  open(setting);
}

if (editor) {
  document.addEventListener("click", ({ target }) => {
    const setting = target.closest("button.setting");
    if (setting) open(setting);
  });
  editor.addEventListener("submit", (event) => {
    // Sizes are shown rounded, so saving one untouched would change it.
    if (editor.elements.value.value !== opener.dataset.value) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    editor.hidePopover();
  }, { capture: true });
  editor.addEventListener("htmx:after:request", ({ detail }) => {
    if (detail.ctx.response.status === 200) editor.togglePopover(false);
  });
  document.addEventListener("regions:shown", openRequested);
  openRequested();
}

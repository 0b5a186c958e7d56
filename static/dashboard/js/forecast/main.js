// Trying changes. They live in the address, as the JSON that `POST forecast/` takes.
import "../jobs/span.js";
import "./axis.js";
import { refresh } from "../visits.js";

const form = document.getElementById("try");
const doneBy = document.getElementById("done-by");
const SUBJECTS = ["job", "pool", "limit"];

function tried() {
  try {
    return [...JSON.parse(new URLSearchParams(location.search).get("changes"))].filter(Boolean);
  } catch {
    return []; // There are none, or the page says what is wrong with them.
  }
}

function visit(name, value) {
  const url = new URL(location);
  url.searchParams.delete("page");
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  history.pushState(null, "", url);
  return refresh();
}

/** Only the fields of the chosen kind of change are shown, checked and sent. */
function showFields() {
  const needed = form.elements.kind.selectedOptions[0].dataset.fields.split(" ");
  for (const label of form.querySelectorAll("[data-field]")) {
    label.hidden = label.control.disabled = !needed.includes(label.dataset.field);
  }
}

function typedChange() {
  const change = JSON.parse(form.elements.kind.selectedOptions[0].dataset.sets ?? "{}");
  for (const field of form.querySelectorAll("[data-field] :enabled[name]")) {
    if (!field.value) continue;
    change[field.name] = field.name === "job" || field.type === "number" ? Number(field.value) : field.value;
  }
  return change;
}

/** A second value for the same setting replaces the first. */
function isSameSetting(one, other) {
  const subject = SUBJECTS.find((key) => key in one);
  const keys = (change) => `${Object.keys(change).sort()}`;
  return keys(one) === keys(other) && one[subject] === other[subject];
}

form.elements.kind.addEventListener("change", showFields);
showFields();

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const change = typedChange();
  const others = tried().filter((one) => !isSameSetting(change, one));
  form.ariaBusy = "true";
  await visit("changes", JSON.stringify([...others, change]));
  form.ariaBusy = null;
});

document.addEventListener("click", (event) => {
  const job = event.target.closest("[data-try-job]")?.dataset.tryJob;
  if (!job) return;
  if (![...form.elements.job.options].some(({ value }) => value === job)) {
    // It was submitted after the page was loaded.
    form.elements.job.add(new Option(`${event.target.closest("li").querySelector("a").title} (${job})`, job));
  }
  if (form.elements.job.disabled) form.elements.kind.selectedIndex = 0;
  showFields();
  form.elements.job.value = job;
  (form.querySelector("[data-field] :enabled[name]:not([name=job])") ?? form.elements.kind).focus();
});

// What has been applied is no longer a trial.
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.id === "apply" && ctx.response.status === 200) visit("changes", ctx.sourceElement.dataset.left);
});

function showDoneBy() {
  const at = new Date(new URLSearchParams(location.search).get("by") ?? NaN);
  doneBy.value = Number.isNaN(+at) ? "" : at.toTimeString().slice(0, 5);
}

// A time is the next one on the reader's clock.
doneBy.addEventListener("change", () => {
  if (!doneBy.value) return visit("by", "");
  const at = new Date();
  at.setHours(...doneBy.value.split(":"), 0, 0);
  if (at < new Date()) at.setDate(at.getDate() + 1);
  visit("by", at.toISOString());
});
addEventListener("popstate", showDoneBy);
showDoneBy();

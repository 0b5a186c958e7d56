// Finds text in the log pane, and its error. Highlights leave the pane's one text node as it is.

const MOST_MATCHES = 2000;
const view = document.getElementById("log");
const form = document.getElementById("log-search");
const field = form.querySelector("input");
const errorButton = document.getElementById("log-error");
let matches = [];
let current = -1;
let error = null;

function rangeOf(start, length) {
  const range = new Range();
  range.setStart(view.firstChild, start);
  range.setEnd(view.firstChild, start + length);
  return range;
}

function highlight(name, ranges) {
  CSS.highlights?.set(name, new Highlight(...ranges.filter(Boolean)));
}

function reveal(range) {
  if (!range) return;
  const top = range.getBoundingClientRect().top - view.getBoundingClientRect().top;
  view.scrollTop += top - view.clientHeight / 2;
}

function search() {
  matches = [];
  if (field.value) {
    const pattern = new RegExp(field.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    for (const match of view.textContent.matchAll(pattern)) {
      if (matches.push(rangeOf(match.index, match[0].length)) === MOST_MATCHES) break;
    }
  }
  highlight("log-match", matches);
  choose(Math.min(Math.max(current, 0), matches.length - 1));
}

function choose(index) {
  current = index;
  highlight("log-current", [matches[current]]);
  const total = `${matches.length}${matches.length === MOST_MATCHES ? "+" : ""}`;
  form.querySelector("output").value = field.value && (matches.length ? `${current + 1} of ${total}` : "No match");
}

/** Call when the text or the error line changes. With `opening`, it scrolls to the error. */
export function markLog(errorLine, opening) {
  const start = errorLine ? view.textContent.lastIndexOf(errorLine) : -1;
  error = start < 0 ? null : rangeOf(start, errorLine.length);
  errorButton.hidden = !error;
  highlight("log-error", [error]);
  search();
  if (opening) reveal(error);
}

field.addEventListener("input", () => {
  current = 0;
  search();
  reveal(matches[current]);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (matches.length) choose((current + 1) % matches.length);
  reveal(matches[current]);
});
errorButton.addEventListener("click", () => reveal(error));
document.getElementById("log-end").addEventListener("click", () => (view.scrollTop = view.scrollHeight));

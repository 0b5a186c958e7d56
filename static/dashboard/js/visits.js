// Moving within a page: the URL changes and the regions follow, while all else stays put.
import { here, watch } from "./live.js";
import { regionsIn, showRegions } from "./regions.js";

let latest = 0;

export async function refresh() {
  const mine = ++latest;
  const response = await fetch(here()).catch(() => null);
  const html = await response?.text();
  if (mine !== latest) return;
  if (response?.redirected) return location.reload();
  if (response?.ok) await showRegions(regionsIn(html));
  watch();
}

document.addEventListener("click", async (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const control = event.target.closest("a, button, input");
  const selecting = !getSelection().isCollapsed;
  const link =
    control ?? (selecting ? null : event.target.closest("tr")?.querySelector("[data-row-link]"));
  if (!link?.matches("[data-visit]")) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  const pagedList = link.closest(".pager")?.previousElementSibling;
  const reveal = link.dataset.visit && document.getElementById(link.dataset.visit);
  await refresh();
  pagedList?.scrollTo(0, 0);
  if (reveal && reveal.getBoundingClientRect().top > innerHeight * 0.75) reveal.scrollIntoView();
});

for (const form of document.querySelectorAll("form[data-filter]")) {
  let typing;
  const apply = (event) => {
    event.preventDefault();
    const url = new URL(location);
    url.searchParams.delete("page");
    for (const [name, value] of new FormData(form)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    history.replaceState(null, "", url);
    clearTimeout(typing);
    typing = setTimeout(refresh, 150);
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", apply);
}

addEventListener("popstate", () => {
  const query = new URLSearchParams(location.search);
  for (const field of document.querySelectorAll("form[data-filter] [name]")) {
    field.value = query.get(field.name) ?? "";
  }
  refresh();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea")) return;
  event.preventDefault();
  search.focus();
});

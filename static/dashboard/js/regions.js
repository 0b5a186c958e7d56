// Puts fresh regions on the page. Morphing keeps the nodes, and so their focus, scroll and selection.

export async function showRegions(regions) {
  for (const region of regions) {
    const target = document.getElementById(region.id);
    await htmx.swap({ text: region.outerHTML, target, sourceElement: target, swap: "outerMorph" });
  }
  document.dispatchEvent(new Event("regions:shown"));
}

export function regionsIn(html) {
  return new DOMParser().parseFromString(html, "text/html").querySelectorAll("[data-region]");
}

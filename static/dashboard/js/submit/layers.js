// The form's layers. Each has a key, which starts the names of its fields and never changes.

const list = document.getElementById("layers");
const template = document.getElementById("layer");

const field = (layer, name) => layer.querySelector(`[name$="-${name}"]`);
const keys = () => [...list.children].map((layer) => Number(layer.dataset.key));

export const isFull = () => list.children.length >= Number(list.dataset.most);

export function addLayer(key = Math.max(0, ...keys()) + 1) {
  const layer = template.content.firstElementChild.cloneNode(true);
  const previous = list.lastElementChild;
  layer.dataset.key = layer.querySelector("[name=layer]").value = key;
  for (const input of layer.querySelectorAll("[name^='-']")) input.name = key + input.name;
  field(layer, "name").value = previous ? `layer ${key}` : "render";
  if (previous) field(layer, "frames").value = field(previous, "frames").value;
  list.append(layer);
  relabel();
  return field(layer, "name");
}

export const isBlank = (layer) => !field(layer, "command").value.trim();

// Numbers the layers, and offers each the ones above it to wait for.
export function relabel() {
  const earlier = [["Nothing", ""]];
  for (const layer of list.children) {
    const title = `Layer ${earlier.length}`;
    layer.querySelector("h2").textContent = title;
    layer.setAttribute("aria-label", title);
    const depends = field(layer, "depends");
    const chosen = depends.value;
    depends.replaceChildren(...earlier.map(([name, key]) => new Option(name, key, false, key === chosen)));
    field(layer, "type").disabled = !depends.value;
    earlier.push([field(layer, "name").value || title, layer.dataset.key]);
  }
}

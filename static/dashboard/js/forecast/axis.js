// The timeline's axis. Only the browser knows where the reader's whole hours fall.
const MINUTE = 60_000;
const DAY = 1440;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, DAY, 2 * DAY]; // In minutes.
const LABEL_WIDTH = 52;

const time = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { weekday: "short" });

/** Counted on the wall clock from midnight, so ticks stay on the hour when the clocks change. */
function ticks(from, to, most) {
  const step = STEPS.find((minutes) => (to - from) / (minutes * MINUTE) <= most) ?? STEPS.at(-1);
  const found = new Set();
  for (let minutes = 0; ; minutes += step) {
    const at = new Date(from).setHours(0, minutes, 0, 0);
    if (at >= to) return [...found];
    if (at > from) found.add(at);
  }
}

class Axis extends HTMLElement {
  static observedAttributes = ["from", "to"];
  #root = this.attachShadow({ mode: "open" });
  #resizes = new ResizeObserver(() => this.#draw());

  connectedCallback() {
    this.#resizes.observe(this);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
  }

  attributeChangedCallback() {
    this.#draw();
  }

  #draw() {
    const [from, to] = ["from", "to"].map((name) => Date.parse(this.getAttribute(name)));
    const width = this.clientWidth;
    if (!(to > from && width)) return;
    const labels = [label("now", "now", 0)];
    const lines = [];
    for (const at of ticks(from, to, width / LABEL_WIDTH)) {
      const x = Math.round((width * (at - from)) / (to - from));
      const isMidnight = new Date(at).setHours(0, 0, 0, 0) === at;
      lines.push(`linear-gradient(var(${isMidnight ? "--edge" : "--line"}) 0 0) ${x}px 0 / 1px 100% no-repeat`);
      if (x < LABEL_WIDTH || x > width - LABEL_WIDTH / 3) continue;
      labels.push(isMidnight ? label(day.format(at), "tick day", x) : label(time.format(at), "tick", x));
    }
    this.#root.replaceChildren(...labels);
    // Set outside the region, where morphing leaves it alone.
    this.closest("[data-region]").parentElement.style.setProperty("--lines", lines.join(", ") || "none");
  }
}

function label(text, part, x) {
  const span = Object.assign(document.createElement("span"), { textContent: text, part });
  span.style.left = `${x}px`;
  return span;
}

customElements.define("farm-axis", Axis);

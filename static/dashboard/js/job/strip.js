// <frame-strip>: a cell for each of a layer's frames, from ranges of frame numbers by state.
import { paint, STATES } from "./strip-painting.js";
import { select } from "./selection.js";

const MARKS = ["selected", "flawed", "overlapped"];
const tip = document.getElementById("strip-tip");
const picture = tip.querySelector("img");
let fetching;

/** Reads the ascending ranges that the server writes, such as `-5--1,4,10-20x2`. */
function eachNumber(range, visit) {
  for (const [, first, last, step] of range.matchAll(/(-?\d+)(?:-(-?\d+)(?:x(\d+))?)?/g)) {
    const end = Number(last ?? first);
    for (let number = Number(first); number <= end; number += Number(step ?? 1)) visit(number);
  }
}

class FrameStrip extends HTMLElement {
  static observedAttributes = ["numbers", "gated", "ruler", ...STATES, ...MARKS].map((n) => `data-${n}`);

  constructor() {
    super();
    // In a shadow root, where morphing leaves it alone.
    this.canvas = this.attachShadow({ mode: "open" }).appendChild(document.createElement("canvas"));
    this.canvas.style.cssText = "display: block; width: 100%; height: 100%";
    new ResizeObserver(() => this.draw()).observe(this);
    this.addEventListener("pointerdown", this.press);
    this.addEventListener("pointermove", this.move);
    this.addEventListener("pointerup", this.release);
    this.addEventListener("pointercancel", () => this.drop());
    this.addEventListener("pointerleave", () => (tip.hidden = true));
  }

  attributeChangedCallback(name, before, after) {
    if (before === after) return;
    this.cells = null;
    this.draw();
  }

  read() {
    const numbers = [];
    eachNumber(this.dataset.numbers, (number) => numbers.push(number));
    const fill = (cells, range, value) => {
      let index = 0;
      eachNumber(range, (number) => {
        while (numbers[index] < number) index++;
        cells[index] = value;
      });
      return cells;
    };
    const code = (state) => STATES.indexOf(state === "waiting" && "gated" in this.dataset ? "depend" : state);
    const states = new Uint8Array(numbers.length);
    states.fill(code(STATES.find((state) => this.dataset[state] === "*")));
    for (const state of STATES) fill(states, this.dataset[state] ?? "", code(state));
    const marks = MARKS.map((mark) => [mark, fill(new Uint8Array(numbers.length), this.dataset[mark], 1)]);
    return { numbers, states, ...Object.fromEntries(marks) };
  }

  draw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      if (!this.isConnected) return;
      const cells = (this.cells ??= this.read());
      const selected = this.drag && new Uint8Array(cells.numbers.length).fill(1, this.span[0], this.span[1] + 1);
      paint(this, this.canvas, selected ? { ...cells, selected } : cells, "ruler" in this.dataset);
    });
  }

  get span() {
    return [...this.drag].sort((a, b) => a - b);
  }

  get draggedRange() {
    const [first, last] = this.span.map((index) => this.cells.numbers[index]);
    return first === last ? `${first}` : `${first}-${last}`;
  }

  indexAt({ clientX }) {
    const { left, width } = this.getBoundingClientRect();
    const count = (this.cells ??= this.read()).numbers.length;
    return Math.max(0, Math.min(count - 1, Math.floor(((clientX - left) / width) * count)));
  }

  press(event) {
    if (event.button !== 0) return;
    this.setPointerCapture(event.pointerId);
    this.drag = [this.indexAt(event), this.indexAt(event)];
    this.draw();
  }

  move(event) {
    const index = this.indexAt(event);
    if (this.drag) {
      this.drag[1] = index;
      this.draw();
    }
    this.describe(index, event.clientX);
  }

  async release(event) {
    if (!this.drag) return;
    const drag = this.drag;
    drag[1] = this.indexAt(event);
    await select(event.shiftKey ? "" : this.dataset.layer, this.draggedRange);
    if (this.drag === drag) this.drop();
  }

  drop() {
    this.drag = null;
    this.draw();
  }

  describe(index, x) {
    const { numbers, states, flawed, overlapped } = this.cells;
    const facts = [STATES[states[index]], flawed[index] && "output looks wrong", overlapped[index] && "may have run twice"];
    tip.querySelector("span").textContent = this.drag
      ? `${this.dataset.name} ${this.draggedRange} (Shift: every layer)`
      : `${this.dataset.name} ${numbers[index]}: ${facts.filter(Boolean).join(", ")}`;
    const source = this.dataset.thumbnail ? `${this.dataset.thumbnail}?number=${numbers[index]}` : "";
    if (tip.hidden || picture.dataset.source !== source) showPicture(source);
    tip.hidden = false;
    tip.style.left = `${Math.max(4, Math.min(x - 20, innerWidth - 280))}px`;
    tip.style.top = `${this.getBoundingClientRect().bottom + 6}px`;
  }
}

function showPicture(source) {
  picture.dataset.source = source;
  picture.hidden = true;
  clearTimeout(fetching);
  // A pointer that only passes over a frame fetches nothing.
  if (source) fetching = setTimeout(() => (picture.src = source), 60);
}

picture.addEventListener("load", () => (picture.hidden = picture.getAttribute("src") !== picture.dataset.source));
customElements.define("frame-strip", FrameStrip);

const repaint = () => document.querySelectorAll("frame-strip").forEach((strip) => strip.draw?.());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
new MutationObserver(repaint).observe(document.documentElement, { attributeFilter: ["data-theme"] });

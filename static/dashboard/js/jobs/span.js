// A moment or a range in the reader's zone, with the date only when it is not today.

const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" };
const today = new Intl.DateTimeFormat(undefined, time);
const anyDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...time });
const MINUTE = 60_000;

class Span extends HTMLElement {
  static observedAttributes = ["from", "to"];

  attributeChangedCallback() {
    const from = Date.parse(this.getAttribute("from"));
    if (Number.isNaN(from)) return;
    // The server drops the seconds, so the end is rounded up.
    const to = Date.parse(this.getAttribute("to")) + MINUTE || from;
    const isToday = (at) => new Date(at).toDateString() === new Date().toDateString();
    const root = this.shadowRoot ?? this.attachShadow({ mode: "open" });
    root.textContent = (isToday(from) && isToday(to) ? today : anyDay).formatRange(from, to);
  }
}

customElements.define("farm-span", Span);

// A moment or a range in the reader's zone, with the date only when it is not today.
// `brief` leaves out the zone's name, for a page that gives it once.

const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const formats = (options) => ({
  today: new Intl.DateTimeFormat(undefined, options),
  anyDay: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...options }),
});
const [brief, zoned] = [formats(time), formats({ ...time, timeZoneName: "short" })];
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
    const { today, anyDay } = this.hasAttribute("brief") ? brief : zoned;
    root.textContent = (isToday(from) && isToday(to) ? today : anyDay).formatRange(from, to);
  }
}

customElements.define("farm-span", Span);

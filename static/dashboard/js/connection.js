// A socket that reconnects by itself, and the banner for while the page is not live.
const SILENCE_LIMIT = 16_000; // Three of the server's beats.
// A proxy may offer a frozen server, so the first try is short. Each that times out doubles it.
const SHORTEST_OPENING = 3_000;
const LONGEST_OPENING = 24_000;
const SIGNED_OUT = 4401;

const banner = document.getElementById("stale");
const indicator = document.getElementById("connection");

export class Connection {
  #socket;
  #silence;
  #opening = SHORTEST_OPENING;
  #failures = 0;
  #freshAt = new Date();

  constructor(path, { opened, received }) {
    Object.assign(this, { path, opened, received });
  }

  open() {
    const socket = new WebSocket(location.origin.replace("http", "ws") + this.path);
    socket.onopen = () => {
      this.#opening = SHORTEST_OPENING;
      this.#expectNews();
      this.opened?.();
    };
    socket.onmessage = (event) => {
      this.#expectNews();
      if (banner.hidden) this.#freshAt = new Date();
      this.received(JSON.parse(event.data));
    };
    socket.onclose = (event) => (event.code === SIGNED_OUT ? location.reload() : this.reopen());
    this.#socket = socket;
    this.#silence = setTimeout(() => {
      this.#opening = Math.min(2 * this.#opening, LONGEST_OPENING);
      this.reopen();
    }, this.#opening);
  }

  /** Returns whether the socket was open. */
  send(message) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    return open;
  }

  showLive() {
    this.#failures = 0;
    this.#freshAt = new Date();
    show("live");
  }

  reopen() {
    clearTimeout(this.#silence);
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    banner.querySelector("farm-time").setAttribute("at", this.#freshAt.toISOString());
    show("stale");
    // The jitter keeps a studio's browsers from all returning at once.
    const pause = Math.min(500 * 2 ** this.#failures++, 5000) * (0.5 + Math.random());
    setTimeout(() => this.open(), pause);
  }

  #expectNews() {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.reopen(), SILENCE_LIMIT);
  }
}

function show(state) {
  banner.hidden = state === "live";
  indicator.className = `state is-${state}`;
  indicator.textContent = state;
}

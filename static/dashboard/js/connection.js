// A socket that reconnects by itself, and the banner for while the page is not live.
const SILENCE_LIMIT = 16_000; // Three of the server's beats.
// A proxy may offer a frozen server again, so the first tries after a failure are brief.
const BRIEF_TRIES = 8;
const BRIEF_LIMIT = 2_000;
const SIGNED_OUT = 4401;

const banner = document.getElementById("stale");
const indicator = document.getElementById("connection");

export class Connection {
  #socket;
  #silence;
  #failures = 0;
  #freshAt = new Date();

  constructor(path, { opened, received }) {
    Object.assign(this, { path, opened, received });
  }

  open() {
    const socket = new WebSocket(location.origin.replace("http", "ws") + this.path);
    socket.onopen = () => {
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
    this.#expectNews(this.#failures && this.#failures <= BRIEF_TRIES ? BRIEF_LIMIT : SILENCE_LIMIT);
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

  #expectNews(within = SILENCE_LIMIT) {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.reopen(), within);
  }
}

function show(state) {
  banner.hidden = state === "live";
  indicator.className = `state is-${state}`;
  indicator.textContent = state;
}

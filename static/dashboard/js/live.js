// The socket that keeps this page's regions fresh, and the banner for when it cannot.
import { regionsIn, showRegions } from "./regions.js";

const SILENCE_LIMIT = 16_000; // Three of the server's beats.
const SIGNED_OUT = 4401;

const banner = document.getElementById("stale");
const indicator = document.getElementById("connection");
let socket, silence;
let failures = 0;
let freshAt = new Date();

export const here = () => location.pathname + location.search;

export function watch() {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ watch: here() }));
}

export function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/dashboard/`);
  socket.onopen = watch;
  socket.onmessage = (event) => receive(JSON.parse(event.data));
  socket.onclose = (event) => (event.code === SIGNED_OUT ? location.reload() : reconnect());
  expectNews();
}

async function receive(message) {
  if (message.type === "failed") return reconnect();
  expectNews();
  if (message.type === "regions") {
    if (message.url === here()) await showRegions(regionsIn(message.regions.join("")));
    if (socket.readyState !== WebSocket.OPEN) return;
    socket.send(JSON.stringify({ shown: true }));
    failures = 0;
    showState("live");
  }
  if (banner.hidden) freshAt = new Date();
}

function expectNews() {
  clearTimeout(silence);
  silence = setTimeout(reconnect, SILENCE_LIMIT);
}

function reconnect() {
  clearTimeout(silence);
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  banner.querySelector("farm-time").setAttribute("at", freshAt.toISOString());
  showState("stale");
  // The jitter keeps a studio's browsers from all returning at once.
  setTimeout(connect, Math.min(500 * 2 ** failures++, 5000) * (0.5 + Math.random()));
}

function showState(state) {
  banner.hidden = state === "live";
  indicator.className = `state is-${state}`;
  indicator.textContent = state;
}

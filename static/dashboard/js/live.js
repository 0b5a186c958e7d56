// The socket that keeps this page's regions fresh.
import { Connection } from "./connection.js";
import { regionsIn, showRegions } from "./regions.js";

const connection = new Connection("/ws/dashboard/", { opened: watch, received });

export const here = () => location.pathname + location.search;
export const connect = () => connection.open();

export function watch() {
  connection.send({ watch: here() });
}

async function received(message) {
  if (message.type === "failed") return connection.reopen();
  if (message.type !== "regions") return;
  if (message.url === here()) await showRegions(regionsIn(message.regions.join("")));
  if (connection.send({ shown: true })) connection.showLive();
}

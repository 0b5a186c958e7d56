// Keeps a copy of RM state from /ws/rm-state/.
import { Connection } from "../connection.js";

export function follow(changed) {
  const entries = new Map();
  let seq = null; // While a snapshot is on its way.

  const connection = new Connection("/ws/rm-state/", {
    opened: () => (seq = null),
    received(message) {
      if (message.type === "snapshot") {
        entries.clear();
        connection.showLive();
      } else if (seq === null) {
        return;
      } else if (message.seq !== seq + (message.type === "change" ? 1 : 0)) {
        seq = null;
        return connection.send({ type: "resync" });
      }
      seq = message.seq;
      if (message.type === "beat") return;
      for (const entry of message.entries) entries.set(entry.id, entry);
      for (const id of message.removed ?? []) entries.delete(id);
      changed({ entries, pools: message.pools });
    },
  });
  connection.open();
}

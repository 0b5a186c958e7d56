"""The text form of RM state, which is DUCC's."""

from collections.abc import Iterable, Sequence

from sessions.rm_state.shapes import ShownGrant, ShownSession

GIGABYTE = 2**30
GRANTS_PER_LINE = 10


def as_text(entries: Iterable[ShownSession]) -> str:
    return "\n" + "".join(map(_entry, entries))


def _entry(entry: ShownSession) -> str:
    heading = f"{entry['kind'].capitalize()} {entry['id']}"
    # A reason may quote what a user typed, which must not pass for lines of its own.
    reason = " ".join(entry["reason"].split())
    if entry["refused"]:
        return f"{heading}\n\tRefused: {reason}\n"
    gigabytes = -(-entry["memory_per_process"] // GIGABYTE)
    return (
        f"{heading} {gigabytes}GB {reason}\n"
        + _grants("Existing", entry["existing"])
        + _grants("Additions", entry["additions"])
        + _grants("Removals", entry["removals"])
    )


def _grants(title: str, grants: Sequence[ShownGrant]) -> str:
    parts = [f"\t{title}[{len(grants)}]: "]
    for count, grant in enumerate(grants, 1):
        milliseconds = round(grant["initialization_time"] * 1000)
        purged = "^P" if grant["purged"] else ""
        parts.append(f"{grant['host']}.{grant['id']}^{milliseconds}{purged} ")
        if count % GRANTS_PER_LINE == 0:
            parts.append("\n\t")
    return "".join(parts) + "\n"

"""The plain REST resources that `farm` lists and changes."""

import typer

from farmsite.cli.kinds import Action, RecordKind, group_of, listing, removable

HISTORIES = {
    "audit": RecordKind(
        "audit entry",
        "audit",
        "List who did what, when and why, newest first.",
        "at user action target_type target_name job via reason",
        "q user action target_type target_id job after before",
    ),
    "events": RecordKind(
        "event",
        "events",
        "List what the farm itself noticed, newest first.",
        "at kind host session message",
        "q kind host job session after before",
    ),
}
GROUPS = {
    "limit": RecordKind(
        "limit",
        "limits",
        "List and change limits, such as licences.",
        "name in_use maximum held_back per",
        "q",
        fields="maximum=10 held_back=2 per=host",
        can_add=True,
        actions=removable("Remove a limit that no unfinished work needs."),
    ),
    "pool": RecordKind(
        "pool",
        "pools",
        "List and change the pools that share the farm.",
        "name used_cores share weight min_cores max_cores priority mode "
        "max_priority budget budget_used",
        "q",
        fields="weight=2 max_cores=null members=ann,bo max_priority=60 budget=5000",
        can_add=True,
        actions=removable("Remove an empty pool."),
    ),
    "allotment": RecordKind(
        "allotment",
        "allotments",
        "List and change how much memory each user may reserve.",
        "user memory",
        key="user",
        fields="memory=64G",
        can_add=True,
        actions=removable("Give a user the farm's default again."),
    ),
    "path-mapping": RecordKind(
        "path mapping",
        "path-mappings",
        "List and change what each platform calls a shared folder.",
        "name windows macos linux",
        fields="windows=P:/shows linux=/mnt/shows",
        can_add=True,
        actions=removable("Remove a path mapping."),
    ),
    "host-shape": RecordKind(
        "host shape",
        "host-shapes",
        "List and change the kinds of host that Slurm is asked for.",
        "name cores memory gpus agents max_hosts tags",
        "q",
        fields="cores=32 memory=128G max_hosts=10 farm_url=https://farm:8000",
        can_add=True,
        actions={
            "retry": Action("End its back-off now.", "may be asked for again"),
            **removable("Remove a shape that has no agent queued or running."),
        },
    ),
    "burst-agent": RecordKind(
        "burst agent",
        "burst-agents",
        "List the agents that Slurm was asked for.",
        "id name shape state node created_at reason",
        "q shape state",
        key="id",
    ),
    "webhook": RecordKind(
        "webhook",
        "webhooks",
        "List and change webhooks.",
        "id name enabled events url",
        "q",
        fields="url=https://chat.example/hook enabled=false",
        can_add=True,
        actions=removable("Remove a webhook and its deliveries."),
    ),
    "delivery": RecordKind(
        "delivery",
        "deliveries",
        "List the notifications that were sent, or are to be.",
        "id kind webhook recipient state attempts tried_at error",
        "state webhook",
        key="id",
        actions={"send-again": Action("Send it again now.", "is queued again")},
    ),
    "notes": RecordKind(
        "note",
        "notes",
        "List and correct the notes of all jobs. `farm note` adds one.",
        "id job at user text",
        "q job user",
        key="id",
        fields="'text=Frame 3 flickers'",
        actions=removable("Remove a note."),
    ),
    "session": RecordKind(
        "session",
        "sessions",
        "List, change and end driver sessions.",
        "id kind name user pool priority status started_at",
        "q kind status user pool",
        key="id",
        fields="priority=80",
        actions={
            "end": Action("End it, and stop all it runs.", "is ended", body={"status": "killed"})
        },
    ),
    "grant": RecordKind(
        "grant",
        "grants",
        "List and revoke grants: the room that each attempt or request was given.",
        "id session host state cores memory cause granted_at",
        "job session host state cause",
        key="id",
        actions={"revoke": Action("Take it back, and stop what runs in it.", "is revoked")},
    ),
    "slot": RecordKind(
        "slot",
        "slots",
        "List slots: the room that layers keep from frame to frame, and the time that it saved.",
        "id job layer host state warm succeeded start_seconds saved_seconds",
        "job layer host state",
        key="id",
    ),
}

app = typer.Typer()
for _name, _kind in HISTORIES.items():
    app.command(_name, help=_kind.help)(listing(_kind, usual_limit=50))
for _name, _kind in GROUPS.items():
    app.add_typer(group_of(_kind), name=_name, rich_help_panel="Records")

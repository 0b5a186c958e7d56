"""Who may use every route, admin action and socket. One that is not here fails the tests.

To add a route, add one line to ROUTES: its method and path, who gets in, and a valid body if it
needs one. A path with no leading slash is under /api/v1/. `{job}` and the like are the ids in
world.py, all the owner's. Add an admin action's name to ADMIN_ACTIONS, and a socket to SOCKETS.
The admin's own pages need no line: every one is tried, and must open to admins alone.
"""

ADMINS = {"admin"}
WRANGLERS = ADMINS | {"wrangler"}
OWNER = WRANGLERS | {"owner"}
USERS = OWNER | {"colleague"}
# "driver" holds the token of this job's driver; "other_driver", of a wrangler's job's.
CHANGES_JOB = OWNER | {"driver"}
READS_JOB = USERS | {"driver"}
USERS_AND_DRIVERS = READS_JOB | {"other_driver"}
ANYONE = USERS_AND_DRIVERS | {"stranger", "agent"}

LAYER = {"name": "more", "command": "true"}
WAIT = {"layer": "last"}
WORK = ("jobs/{job}", "layers/{layer}")
PARTS = (*WORK, "frames/{frame}")
VERBS = ("eat-frames", "kill-frames", "retry-frames", "mark-done-frames")

ROUTES = [
    ("GET /healthz", ANYONE),
    ("GET /api/schema/", USERS),
    ("GET /api/docs/", USERS),
    ("GET me/", USERS_AND_DRIVERS),
    ("GET rm-state/", USERS),
    ("GET jobs/", USERS_AND_DRIVERS),
    ("POST jobs/", USERS, {"name": "new", "layers": [LAYER]}),
    ("PATCH jobs/{job}/", CHANGES_JOB, {"max_retries": 1}),
    ("POST jobs/{job}/pause/", CHANGES_JOB),
    ("POST jobs/{job}/resume/", CHANGES_JOB),
    ("POST jobs/{job}/kill/", CHANGES_JOB),
    ("GET jobs/{job}/notes/", READS_JOB),
    ("POST jobs/{job}/notes/", CHANGES_JOB, {"text": "Watch frame 3"}),
    ("GET jobs/{job}/estimate/", READS_JOB),
    ("POST jobs/{job}/pin/", WRANGLERS),
    ("POST jobs/{job}/unpin/", WRANGLERS),
    ("POST jobs/{job}/boost/", WRANGLERS, {"duration": "1h"}),
    ("GET jobs/{job}/layers/", READS_JOB),
    ("POST jobs/{job}/layers/", CHANGES_JOB, LAYER),
    *((f"GET {part}/", READS_JOB) for part in PARTS),
    *((f"GET {part}/depends/", READS_JOB) for part in PARTS),
    *((f"GET {part}/dependants/", READS_JOB) for part in PARTS),
    *((f"POST {part}/depends/", CHANGES_JOB, WAIT) for part in PARTS[1:]),
    ("POST jobs/{job}/depends/", CHANGES_JOB, {"job": "{earlier_job}"}),
    *((f"GET {work}/why/", READS_JOB) for work in WORK),
    *((f"POST {work}/{verb}/", CHANGES_JOB) for work in WORK for verb in VERBS),
    *((f"POST {work}/drop-depends/", CHANGES_JOB) for work in WORK),
    *((f"GET {work}/render-partitions/", READS_JOB) for work in WORK),
    *((f"POST {work}/render-partitions/", OWNER, {"host": "spare"}) for work in WORK),
    *((f"GET {work}/render-partitions/{{partition}}/", READS_JOB) for work in WORK),
    *((f"DELETE {work}/render-partitions/{{partition}}/", CHANGES_JOB) for work in WORK),
    ("GET layers/", USERS_AND_DRIVERS),
    ("PATCH layers/{layer}/", CHANGES_JOB, {"command": "false"}),
    ("GET layers/{layer}/limits/", READS_JOB),
    ("POST layers/{layer}/limits/", CHANGES_JOB, {"name": "nuke"}),
    ("DELETE layers/{layer}/limits/", CHANGES_JOB, {"name": "arnold"}),
    ("GET layers/{layer}/outputs/", READS_JOB),
    ("POST layers/{layer}/outputs/", CHANGES_JOB, {"path": "b.{{frame}}"}),
    ("DELETE layers/{layer}/outputs/", CHANGES_JOB, {"path": "a.{{frame}}"}),
    ("POST layers/{layer}/reorder-frames/", CHANGES_JOB, {"range": "1", "order": "last"}),
    ("POST layers/{layer}/stagger-frames/", CHANGES_JOB, {"range": "1-3", "stagger": 2}),
    ("GET frames/", USERS_AND_DRIVERS),
    ("GET frames/{frame}/attempts/", READS_JOB),
    ("GET frames/{frame}/log/", READS_JOB),
    ("GET frames/{frame}/thumbnail/", READS_JOB),
    ("GET commands/", USERS_AND_DRIVERS),
    ("GET commands/{command}/", READS_JOB),
    ("GET depends/", USERS_AND_DRIVERS),
    ("GET depends/{dependency}/", READS_JOB),
    ("DELETE depends/{dependency}/", CHANGES_JOB),
    ("GET hosts/", USERS),
    ("GET hosts/{host}/", USERS),
    ("PATCH hosts/{host}/", WRANGLERS, {"rack": "b"}),
    ("POST hosts/{host}/lock/", OWNER),
    ("POST hosts/{host}/unlock/", OWNER),
    ("POST hosts/{host}/drain/", OWNER),
    ("POST hosts/{host}/quarantine/", WRANGLERS, {"reason": "Bad memory"}),
    ("POST hosts/{host}/release-name/", ADMINS),
    ("GET limits/", USERS),
    ("POST limits/", WRANGLERS, {"name": "new", "maximum": 1}),
    ("GET limits/{limit}/", USERS),
    ("PATCH limits/{limit}/", WRANGLERS, {"maximum": 2}),
    ("DELETE limits/{limit}/", WRANGLERS),
    ("GET pools/", USERS),
    ("POST pools/", WRANGLERS, {"name": "new"}),
    ("GET pools/{pool}/", USERS),
    ("PATCH pools/{pool}/", WRANGLERS, {"weight": 2}),
    ("DELETE pools/{pool}/", WRANGLERS),
    ("GET sessions/", USERS),
    ("POST sessions/", USERS, {"name": "new"}),
    ("GET sessions/{session}/", USERS),
    ("PATCH sessions/{session}/", OWNER, {"priority": 1}),
    ("GET sessions/{session}/why/", USERS),
    ("GET sessions/{session}/requests/", USERS),
    ("POST sessions/{session}/requests/", OWNER, {"requests": [{"id": 9}]}),
    ("POST sessions/{session}/heartbeat/", OWNER),
    ("POST sessions/{session}/release/", OWNER, {"ids": [1]}),
    ("POST sessions/{session}/end/", OWNER),
    ("GET reservations/", USERS),
    ("POST reservations/", USERS, {"cores": 1}),
    ("GET reservations/{reservation}/", USERS),
    ("POST reservations/{reservation}/cancel/", OWNER),
    ("GET reservations/{reservation}/slices/", USERS),
    ("POST reservations/{reservation}/slices/", OWNER, {"holder": "new"}),
    ("DELETE reservations/{reservation}/slices/{holder}/", OWNER),
    ("GET grants/", USERS),
    ("GET grants/{grant}/", USERS),
    ("GET grants/{grant}/log/", USERS),
    ("POST grants/{grant}/launch/", OWNER, {"command": "true"}),
    ("POST grants/{grant}/revoke/", WRANGLERS),
    ("GET audit/", USERS),
    ("GET audit/{audit}/", USERS),
    ("GET events/", USERS),
    ("GET events/{event}/", USERS),
    ("GET tokens/", USERS),
    ("POST tokens/", USERS),
    ("GET tokens/{token}/", {"owner"}),
    ("DELETE tokens/{token}/", {"owner"}),
    ("GET /", USERS),
    ("POST /attention/service-scheduler/acknowledge/", WRANGLERS),
    ("GET /sign-in/", ANYONE),
    ("GET /sign-in/{link}/", ANYONE),
    ("POST /sign-out/", set()),  # It sends everyone to sign in.
    ("GET /jobs/", USERS),
    ("GET /jobs/bulk/pause/", USERS),
    ("POST /jobs/bulk/pause/", OWNER, {"ids": "{job}"}),
    ("GET /jobs/{job}/rush/", USERS),
    ("POST /jobs/{job}/boost/", WRANGLERS, {"duration": "1h"}),
    *((f"POST /jobs/{{job}}/{word}/", WRANGLERS) for word in ("pin", "unpin", "end-boost")),
    ("GET /jobs/{job}/", USERS),
    *((f"POST /jobs/{{job}}/{word}/", OWNER) for word in ("pause", "resume", "kill", "retry-dead")),
    *((f"POST /frames/{{frame}}/{word}/", OWNER) for word in ("retry", "eat", "kill")),
    ("GET /jobs/{job}/pictures/", USERS),
    ("GET /layers/{layer}/thumbnail/", USERS),
    ("GET /thumbnails/{uuid}/0/", USERS),
    ("POST /jobs/{job}/note/", OWNER, {"text": "Watch frame 3"}),
    ("POST /jobs/{job}/setting/", OWNER, {"setting": "priority", "value": "1"}),
    ("POST /jobs/{job}/selection/", OWNER, {"operation": "eat"}),
    ("GET /jobs/{job}/selection/count/", USERS),
    ("POST /layers/{layer}/raise-memory/", OWNER, {"min_memory": "1G"}),
    ("POST /frames/{running_frame}/move/", OWNER),
    ("GET /rm/", USERS),
    ("GET /hosts/", USERS),
    ("POST /hosts/{host}/lock/", OWNER),
    ("POST /hosts/{host}/unlock/", OWNER),
]

# All are for admins alone.
ADMIN_ACTIONS = {
    "axes.accessattempt": ["cleanup_expired_attempts"],
    "django_q.failure": ["resubmit_task"],
    "django_q.success": ["resubmit_task"],
    "farm_access.token": ["revoke"],
    "farm_sessions.driversession": ["end"],
    "farm_sessions.grant": ["revoke"],
    "farm_sessions.host": ["lock", "drain", "quarantine", "unlock", "release"],
    "farm_sessions.limit": ["delete"],
    "farm_sessions.pool": ["delete"],
    "farm_sessions.session": ["end"],
    "layers.dependency": ["drop"],
    "layers.frame": [*VERBS, "add-dependency"],
    "layers.job": ["pause", "resume", "kill", *VERBS, "add-dependency", "append-layer"],
    "layers.layer": [*VERBS, "add-dependency", "reorder-frames", "stagger-frames", "drop-depends"],
    "reservations.allotment": ["delete"],
    "reservations.reservation": ["cancel"],
    "reservations.slice": ["free"],
}

# Who gets in with a token, and who with a browser's cookie.
SOCKETS = {
    "ws/agent/": ({"agent"}, set()),
    "ws/dashboard/": (set(), USERS),
    "ws/rm-state/": (USERS, USERS),
}

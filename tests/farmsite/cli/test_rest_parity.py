"""Whatever REST can change, `farm` can: each line below is run, and the routes are noted."""

import shlex
from types import SimpleNamespace

from layers.models import Command
from tests.farmsite.cli.conftest import route_name
from tests.sessions.access.table import PASSWORD
from tests.sessions.access.test_routes import patterns, rest_methods
from tests.sessions.access.world import MARKUP, World, undone

# An admin runs each on a fresh `World`. After a `;` comes a command that needs the one before.
COMMANDS = """
    submit -f 1-3 -- true
    template list; template add new {job_file}; template add new {job_file} --replace
    template add new {job_file}; submit --template new --each a=1,2; template remove new
    preset list; preset add new tags=a; preset set new tags=b; preset remove new
    add-layer {job} --file {layer_file}
    jobs; show {job}; show {job} -l comp; frames {job}; why {job}; state; audit; events
    pause {job}; resume {job}; lift-holds {job}
    pin {job}; unpin {job}
    boost {job} --dry-run; boost {job} --preempt; boost {job} --end
    set {job} priority=7; set {job} -l comp timeout=1h
    kill {earlier_job}; delete {earlier_job}
    note {job} hello; note {job}; notes; notes show {note}; notes remove {note}
    note {job} hello; notes set {newest_note} text=goodbye
    retry {job}; retry {job} -l {name}
    eat {job}; eat {job} -l {name}
    kill-frames {job}; kill-frames {job} -l {name}
    mark-done {job} -l {name} --yes; mark-done {job} --yes
    reorder {job} -l {name} -f 3; stagger {job} -l {name} -f 1-3 --every 2
    retry-elsewhere {job} -l {name} -f 2
    raise-memory {job} -l {name} --to 2G
    approve {job}; export {job}; resubmit {earlier_job}
    unblock {job} -l comp -f 1
    depend {job} --on {earlier_job}; depend {job}; depend {job} --dependants
    depend {job} -l comp --on-layer last; depend {job} -l comp --drop any
    depend {job} -l comp --frame 1 --on-layer last; depend {job} --drop any
    depend {job} --drop {dependency}
    lend {job} --host elsewhere; lend {job}; lend {job} --take-back {newest_partition}
    lend {job} -l comp --host elsewhere; lend {job} -l {name} --take-back {partition}
    handover; usage
    what-if; what-if --job {job} priority=7 --apply
    attention; attention acknowledge {entry}; attention reopen {entry}
    attention fix {failures} retry
    hosts; host show spare; host set spare rack=b; host hours spare 'mon-fri 09:00-18:00 UTC'
    host lock elsewhere; host unlock elsewhere; host drain elsewhere --by 1h
    host quarantine spare -r Hot; host release spare; host release-name spare
    host tag spare --add gpu; host delete retired; host add --url https://farm.test
    limit; limit add new maximum=1; limit show new; limit set new per=host; limit remove new
    pool; pool add new; pool show new; pool set new weight=2; pool remove new
    allotment; allotment add owner memory=1G; allotment show owner
    allotment set colleague memory=null; allotment remove colleague
    path-mapping; path-mapping add new linux=/c windows=P:/c; path-mapping show new
    path-mapping set {name} macos=/d; path-mapping remove {name}
    host-shape; host-shape add new cores=1 memory=1G max_hosts=1 farm_url=http://farm.test
    host-shape show cpu; host-shape set cpu 'tags=[a,b]'; host-shape retry cpu
    host-shape remove cpu
    burst-agent; burst-agent show {burst-agent}
    webhook; webhook add new url=https://b.test/ 'events=[job_failed]'; webhook show new
    webhook set {name} enabled=false; webhook remove {name}
    delivery; delivery show {delivery}; delivery send-again {delivery}
    session; session show {session}; session set {session} priority=7; session end {session}
    grant; grant show {grant}; grant revoke {grant}
    reserve --cores 1; reserve list; reserve cancel {reservation}
    reserve slices {reservation}; reserve slices {reservation} --free held
    user; user add new; user show new; user link new; user set new active=false
    user password owner; user unlock owner
    tokens; tokens --all; tokens add new; tokens show {token}; tokens revoke {token}
    password
    password --link {link}
    password --forgotten owner
"""
NOT_FOR_PEOPLE = {
    # A driver's side of a session, which `farm run` and the Python client speak.
    ("POST", "sessions/"),
    *(("POST", f"sessions/*/{step}/") for step in ("requests", "heartbeat", "release")),
    ("POST", "grants/*/launch/"),
    ("POST", "reservations/*/slices/"),
    # The steps of an upload.
    *(("POST", f"manifests/{step}") for step in ("", "*/blobs/")),
    ("PUT", "manifests/*/blobs/*/"),
    # `farm set --layer` changes these lists whole.
    *((verb, f"layers/*/{key}/") for verb in ("POST", "DELETE") for key in ("limits", "outputs")),
}


def changing_routes():
    return {
        (method, route_name(route))
        for route, view in patterns()
        if route.startswith("api/v1/") and not route.startswith("api/v1/transfers/")  # Agents'.
        for method in rest_methods(view) - {"GET"}
    }


class Names(dict):
    """`newest_note` and `newest_partition` are whatever the line has just made."""

    def __init__(self, world, **more):
        super().__init__(world.ids, **more)
        self.world = world

    def __missing__(self, name):
        route = {"newest_note": "notes", "newest_partition": "render-partitions"}[name]
        return max(row["id"] for row in self.world.owner.read_all(f"jobs/{self['job']}/{route}/"))


def test_every_change_has_a_verb_that_works(shell, tmp_path, settings, monkeypatch):
    settings.FARM_SENDS_EMAIL = True
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # For speed.
    monkeypatch.setattr("farmsite.cli.reserve.FIRST_ANSWER_WITHIN", 0)  # No scheduler runs.
    world, layer_file = World(), tmp_path / "layer.yaml"
    Command.objects.all().delete()  # Its kill, which would leave no frame running.
    layer_file.write_text("{name: more, command: 'true'}")
    job_file = tmp_path / "job.yaml"
    job_file.write_text("{name: new, params: {a: {}}, layers: [{name: a, command: b}]}")
    [failures] = world.owner.read_all("attention/", kind="failures")
    names = Names(world, name=MARKUP, layer_file=layer_file, failures=failures["key"])
    names["job_file"] = job_file
    admin = SimpleNamespace(token=world.tokens["admin"])
    for line in COMMANDS.strip().splitlines():
        for form in [], ["--json"]:
            with undone():
                for command in line.split(";"):
                    words = [word.format_map(names) for word in shlex.split(command)]
                    end = words.index("--") if "--" in words else len(words)
                    words[end:end] = form
                    result = shell(admin, *words, stdin=f"{PASSWORD}\nand then this\n")
                    assert result.json is not None if form else result.out + result.err, words
    assert changing_routes() - shell.accepted == NOT_FOR_PEOPLE, "Give each a verb, and a line."

import pytest

from tests.farmsite.wrangling.test_what_if import jobs  # noqa: F401

pytestmark = pytest.mark.usefixtures("jobs")


@pytest.fixture
def ids(request):
    return request.getfixturevalue("jobs")


def test_it_shows_who_gains_and_who_becomes_late(shell, wrangler, ids):
    first, second = ids
    assert len(shell(wrangler, "what-if").out.splitlines()) == 3
    due = wrangler.read(f"jobs/{second}/")["deadline"]
    words = "--job", first, f"deadline={due}", f"--job={second}", "priority=90"
    *_, loser, winner = shell(wrangler, "what-if", *words).out.splitlines()
    assert loser.startswith(f"{first} ") and "4h later" in loser and "BECOMES LATE" in loser
    assert "4h sooner" in winner and "now on time" in winner
    assert "No job's finish" in shell(wrangler, "what-if", "--pool", "default", "weight=2").out
    answer = shell(wrangler, "what-if", "--add-hosts", 2, "cores=4", "memory=32G", "--json").json
    assert answer["changes"] == ["2 more hosts: 4 cores, 32 GB"]


def test_apply_asks_first_at_a_terminal(shell, wrangler, ids):
    words = "what-if", "--job", ids[1], "priority=90", "--limit", "nuke", "maximum=5", "--apply"
    assert "Nothing was changed" in shell(wrangler, *words, stdin=lambda: "n", status=1).err
    assert wrangler.read(f"jobs/{ids[1]}/")["priority"] == 50
    assert "Applied: Limit nuke: maximum 5" in shell(wrangler, *words, stdin=lambda: "y").out
    assert wrangler.read(f"jobs/{ids[1]}/")["priority"] == 90


def test_mistakes_are_named(shell, wrangler, ids):
    for words, complaint in [
        ("priority=90", "Write changes like"),
        ("--job", "needs a value"),
        ("--jbo 7", "no option --jbo"),
        (f"--job {ids[0]} priority=1 priority=2", "twice"),
        (f"--job {ids[0]} prority=1", 'Did you mean "priority"'),
        (f"--pool default job={ids[0]}", "--job"),
        ("--apply", "Give the changes"),
        ("--add-hosts 2 --apply", "only be tried"),
    ]:
        assert complaint in shell(wrangler, "what-if", *words.split(), status=1).err


def test_a_deadline_is_given_at_submission(shell, wrangler):
    job = shell(wrangler, "submit", "--deadline", "2030-01-31T09:00Z", "--json", "--", "true").json
    assert job["deadline"] == "2030-01-31T09:00:00Z"

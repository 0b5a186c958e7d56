"""Names and log bytes on their whole way: request, database, agent and back."""

import pytest

NAMES = ["café shot 01", "fx", "a/b", "../../x", "🎬", "<b>x</b>"]


@pytest.fixture(scope="module", autouse=True)
def host(farm):
    farm.add_agent("awkward")


def logs_of(farm, *layers, **settings):
    job = farm.submit(*(layer | {"tags": ["awkward"]} for layer in layers), **settings)
    assert farm.wait_for_job(job["id"])["state"] == "succeeded"
    frames = farm.list(f"frames/?job={job['id']}")
    return {f["layer_name"]: farm.request("GET", f"frames/{f['id']}/log/").content for f in frames}


def test_any_printable_name_arrives_exactly(farm):
    layers = [{"name": name, "command": 'printf %s "$FARM_LAYER"'} for name in NAMES]
    job_name = " ".join(NAMES)
    assert logs_of(farm, *layers, name=job_name) == {name: name.encode() for name in NAMES}
    assert farm.get("jobs/")["results"][0]["name"] == job_name


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 256], ids=["empty", "nul", "long"])
def test_any_other_name_gets_a_field_error(farm, name):
    document = {"name": name, "layers": [{"name": "a", "command": "true"}]}
    reply = farm.request("POST", "jobs/", document)
    assert (reply.status_code, reply.json()["errors"][0]["attr"]) == (400, "name")


def test_a_logs_bytes_are_kept(farm):
    command = r"printf '\307\0\303'; sleep 1; printf '\251'; head -c 1000000 /dev/zero >&2"
    log = logs_of(farm, {"name": "a", "command": command})["a"]
    assert log == b"\xc7\0" + "é".encode() + bytes(1_000_000)

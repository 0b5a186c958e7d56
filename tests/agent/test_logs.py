import pytest

from farmsite.agent.journal import Journal
from sessions.protocol import LOG_HEAD_BYTES, LOG_TAIL_BYTES


def rule(pattern, action="fail"):
    return {"pattern": pattern, "action": action, "reason": "no licence", "delay": 7}


def test_raw_bytes_are_kept(host):
    command = r"printf '\307\000\303'; sleep 0.2; printf '\251'; head -c 1000000 /dev/zero >&2"
    result = host.run(command)
    assert result["cause"] == "succeeded"
    assert result["log"] == b"\xc7\0\xc3\xa9" + bytes(1_000_000)


def test_a_log_within_the_cap_is_whole(host):
    assert host.run("head -c 10000000 /dev/zero >&2")["log"] == bytes(10_000_000)


def test_a_runaway_log_is_capped_on_the_wire_and_on_disk(host):
    grant = host.launch("echo first; yes | head -c 60000000; echo last; sleep 600")
    host.wait_for(lambda: host.heartbeat()["processes"][0]["last_line"] == "last")
    on_disk = sum(path.stat().st_blocks * 512 for path in (host.home / "frames").iterdir())
    assert on_disk < 16 << 20
    host.stop(grant)
    host.result(grant)
    log = host.log(grant)
    assert log.startswith(b"first\ny\n")
    assert log.endswith(b"y\nlast\n")
    assert f"{60_000_011 - LOG_HEAD_BYTES - LOG_TAIL_BYTES:,} bytes left out".encode() in log
    assert len(log) < LOG_HEAD_BYTES + LOG_TAIL_BYTES + 200
    assert b"\0" not in log


def test_reopening_stderr_loses_nothing_already_read(host, tmp_path):
    command = "echo ready; until [ -e go ]; do sleep 0.02; done; echo a longer line > /dev/stderr"
    grant = host.begin(command, workdir=str(tmp_path))
    (tmp_path / "go").touch()
    host.result(grant)
    assert host.log(grant) == b"ready\na longer line\n"


def test_error_line(host):
    result = host.run(r"printf '\033[31mError: no texture\033[0m\n0 errors\nquit\n'; exit 1")
    assert result["error_line"] == "Error: no texture"


@pytest.mark.parametrize(
    "command",
    [
        "printf 'FATAL: x'",
        r"printf 'ok\r\nFATAL: x\r\n'; sleep 600",
        "printf FAT; sleep 0.2; echo 'AL: x'",
        "yes | head -c 12000000; echo 'FATAL: x'; yes | head -c 6000000",
    ],
)
def test_a_rule_fails_the_frame(host, command):
    result = host.run(command, log_rules=[rule("^FATAL: x$")])
    assert (result["cause"], result["diagnostic"]) == ("failed", "no licence")
    assert result["error_line"] == "FATAL: x"
    assert "back_off" not in result


def test_a_rule_backs_off(host):
    rules = [rule("never"), rule("denied", "back_off")]
    assert host.run("echo denied; exit 1", log_rules=rules)["back_off"] == 7
    assert host.run("echo fine", log_rules=rules)["cause"] == "succeeded"


def test_no_pattern_hangs_the_agent(host):
    result = host.run(["echo", "a" * 100 + "b"], log_rules=[rule("(a|aa)+$")])
    assert result["cause"] == "succeeded"
    assert b"too slow" in result["log"]
    for pattern in ("((a{999}){999}){999}", "("):
        assert host.run(["true"], log_rules=[rule(pattern)])["cause"] == "launch_failed"


def test_a_journal_drops_a_torn_entry(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(b'{"a":1}\n{"b":')
    journal = Journal(str(path))
    assert list(journal.replay()) == [{"a": 1}]
    journal.append({"c": 3})
    assert [entry for entry, _ in journal.read_from(0)] == [{"a": 1}, {"c": 3}]

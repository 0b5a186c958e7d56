import sys
from pathlib import Path

import pytest
import yaml

from farmsite.agent.attempts.error_lines import most_telling
from farmsite.agent.attempts.journal import Journal
from farmsite.agent.attempts.progress import ProgressMeter
from farmsite.agent.attempts.rules import Scanner
from sessions.common.terminal import as_shown
from sessions.protocol import LOG_HEAD_BYTES, LOG_TAIL_BYTES
from tests.support.farm import is_alive

PRINT_AND_WAIT = "import time; print('ready'); time.sleep(600)"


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


def test_reopening_stderr_appends(host):
    command = "echo one; echo two > /dev/stderr; echo three | tee /dev/stdout; echo four >&2"
    assert host.run(command)["log"] == b"one\ntwo\nthree\nthree\nfour\n"


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-c", PRINT_AND_WAIT],
        [sys.executable, "-I", "-c", PRINT_AND_WAIT],  # As Python inside a renderer may be.
        f'{sys.executable} -c "{PRINT_AND_WAIT}" | tee /dev/null',
        "(echo ready; sleep 600) | grep .",  # C's stdio.
    ],
)
def test_what_a_program_would_buffer_is_live(host, command):
    grant = host.begin(command)
    host.stop(grant)
    assert host.result(grant)["cause"] == "killed"


def test_a_frame_prints_on_without_its_agent(server):
    server.start_agent()
    command = "echo ready; until [ -e go ]; do sleep 0.02; done; seq 200000 > /dev/stderr"
    grant = server.begin(command, workdir=str(server.folder))
    parent = server.parent()
    server.end_agent()
    (server.folder / "go").touch()
    server.wait_for(lambda: not is_alive(parent))
    server.start_agent()
    assert server.result(grant)["cause"] == "succeeded"
    assert server.log(grant).decode().split() == ["ready", *map(str, range(1, 200_001))]


def test_error_line(host):
    result = host.run(r"printf '\033[31mError: no texture\033[0m\n0 errors\nquit\n'; exit 1")
    assert result["error_line"] == "Error: no texture"


@pytest.mark.parametrize(
    "log",
    [
        "> ERROR | [texturesys] could not open wood.tx\n"
        "WARNING | render aborted due to earlier errors",
        "> 00:00:02 512MB ERROR   | [texturesys] Invalid image file wood.tx\n"
        "00:00:02 512MB ERROR   | [kick] render aborted due to earlier errors:\nshutdown",
        "> // Error: file not found: a.ma\n// Warning: cannot save\nMaya exited with status 211",
        "ERROR: a cache is slow\n> KeyError: 'sh010'\na.py:3: ResourceWarning: failed to close",
        "> Error: Cannot read file\nError: Not freed memory blocks: 4\nBlender quit",
        "> Error: warning: is treated as fatal\nbye",
        "> WARNING | could not reach a server\nbye",
        "hello\n> bye",
    ],
)
def test_the_error_line_is_the_cause_and_not_its_aftermath(log):
    [marked] = [line for line in log.splitlines() if line.startswith("> ")]
    assert most_telling(reversed(log.replace("> ", "").splitlines())) == marked[2:]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\x1b[1;31mERROR\x1b(B\x1b[m: x\r\n", "ERROR: x\n"),
        ("\x1b]0;title\x07a \x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "a link"),
        ("10%\r20%\x1b[2K\x1b[1G30%\r\r\n", "10%\n20%\n30%\n"),
        ("at 10%\b\b\b20%\n\bb\bbold", "at 20%\nbold"),
    ],
)
def test_text_is_read_as_a_terminal_shows_it(written, shown):
    assert as_shown(written) == shown


def test_progress_is_that_of_a_bar_which_ends_no_line():
    meter = ProgressMeter()
    for data, percent in ((b"\r\x1b[32m10\x1b[0m%\r20%", 20), (b"\b\b\b35%", 35), (b"\n4", 35)):
        meter.feed(data)
        meter.read(r"^(\d+)%?$", [])
        assert meter.percent == percent


@pytest.mark.parametrize(
    ("example", "line"),
    [
        ("nuke", "A license for nuke was not found"),
        ("nuke", "FOUNDRY LICENSE ERROR REPORT"),
        ("nuke", "All licenses in use (-22)"),
        ("maya", "ERROR | aborting render because the abort_on_license_fail option was enabled"),
        ("maya", "WARNING | [rlm] error checking out license for arnold (version 20140113):"),
        ("maya", "License was not obtained"),
        ("houdini", "No licenses could be found to run this application."),
    ],
)
def test_the_examples_back_off_when_they_get_no_licence(example, line):
    job = yaml.safe_load(
        (Path(__file__).parents[4] / "examples" / example / "job.yaml").read_text()
    )
    for layer in job["layers"]:
        scanner = Scanner(layer["log_rules"])
        assert scanner.scan(b"Licence expires on: 2031/1/1\n", final=False) is None
        assert scanner.scan(line.encode(), final=True).rule["action"] == "back_off"


@pytest.mark.parametrize(
    "command",
    [
        "printf 'FATAL: x'",
        r"printf 'ok\r\nFATAL: x\r\n'; sleep 600",
        r"printf '50%%\r\033[K\033[3'; sleep 0.2; printf '1mFATAL\033[0m: x\n'",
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

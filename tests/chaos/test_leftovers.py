import subprocess

from tests.chaos.faults import processes_in


def test_a_process_is_found_by_its_folder_alone(tmp_path):
    with subprocess.Popen(["/bin/sleep", "60"], cwd=tmp_path, env={}, start_new_session=True) as it:
        found = processes_in(tmp_path)
        it.kill()
    assert [process.pid for process in found] == [it.pid]
    assert processes_in(tmp_path) == []

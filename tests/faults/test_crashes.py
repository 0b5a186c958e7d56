"""The whole server dies while frames render."""

from contextlib import suppress

import psutil

from tests.faults.watched import Watched


def test_killing_every_server_process_loses_and_repeats_nothing(farm):
    farm.add_agent("survivor", cores=6)
    through, meanwhile = Watched(farm, "survivor", "1-2"), Watched(farm, "survivor", "1-2")
    through.running(starts=2)
    meanwhile.running(starts=2)
    stream = Watched(farm, "survivor", "1-150")
    stream.release()
    farm.wait_for(lambda: len(stream.lines("ends")) >= 10)
    just_acknowledged = Watched(farm, "survivor")

    supervisor = psutil.Process(farm.process.pid)
    for process in [supervisor, *supervisor.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    farm.process.wait()
    meanwhile.release()
    farm.wait_for(lambda: len(meanwhile.lines("ends")) == 2)
    farm.start()

    for job, count in ((through, 2), (meanwhile, 2), (stream, 150), (just_acknowledged, 1)):
        assert job.finish() == "succeeded"
        for record in ("starts", "ends"):
            assert sorted(int(line[0]) for line in job.lines(record)) == [*range(1, count + 1)]
        assert len(farm.list(f"grants/?session={job.id}&cause=succeeded")) == count

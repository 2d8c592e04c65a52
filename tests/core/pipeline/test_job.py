"""How a job shares its threads out."""

import os
import sys
import threading
from types import SimpleNamespace

import pytest
from sphericaldreamer.core.pipeline.job import Job


class Models:
    """It notes whether it is ever asked two things at once."""

    workers, collided = 0, False

    def __init__(self):
        self.asked, self.go_on, self._busy = threading.Event(), threading.Event(), threading.Lock()

    def call(self):
        self.collided |= self._busy.locked()

    def cancel(self):
        pass

    @property
    def in_any_thread(self):
        with self._busy:
            self.asked.set()
            self.go_on.wait(0.2)
        return True

    @property
    def sky(self):
        raise OSError("A damaged file")


def job_with(models, width=2048):
    world = SimpleNamespace(spec=SimpleNamespace(width=width, geometry_width=2048))
    return Job(world, {}, models, None, None, 0)


def test_no_network_is_called_while_one_loads_and_a_failure_waits_for_its_use():
    job = job_with(models := Models())
    with job.loading("sky"):
        models.asked.wait()
        job.network(models.call)
    assert not models.collided
    with pytest.raises(OSError, match="damaged"):
        job.network(lambda: models.sky)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a thread has no niceness of its own")
def test_only_the_second_stop_gives_way():
    models, niceness = Models(), []
    models.go_on.set()
    with job_with(models).ahead(lambda _: niceness.append(os.nice(0)), [4, 5, 6]) as done:
        assert list(done) == [4, 5, 6]
    assert niceness[0] == niceness[2] == os.nice(0)
    assert niceness[1] == min(os.nice(0) + 10, 19)


def test_finer_pictures_go_fewer_at_a_time(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    assert [job_with(None, width).at_once for width in (2048, 4096, 8192)] == [4, 2, 1]

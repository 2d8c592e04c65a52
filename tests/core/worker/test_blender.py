"""The background Blender and its worker each outlive the other's death in good order."""

import subprocess
import sys

import psutil
import pytest
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.worker.blender import BlenderChild

WORKER = """
from sphericaldreamer.core.worker.blender import BlenderChild
blender = BlenderChild()
print(blender.call("studio.bundled_panorama", name="city"), flush=True)
input()
"""


def test_a_blender_that_dies_is_a_message():
    before = set(psutil.Process().children())
    with BlenderChild() as blender:
        blender.call("studio.bundled_panorama", name="city")
        (child,) = set(psutil.Process().children()) - before
        child.kill()
        child.wait()
        with pytest.raises(UserError, match="Blender stopped"):
            blender.call("studio.bundled_panorama", name="city")


def test_blender_ends_with_a_worker_that_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", WORKER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as worker:
        assert worker.stdout.readline().strip().endswith(b"city.exr")
        blenders = psutil.Process(worker.pid).children()
        worker.kill()
    _, alive = psutil.wait_procs(blenders, timeout=5)
    assert blenders and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)

"""Fake networks for a cluster's workers, which load this file through Dask's `preload`.

They keep a journal in a folder, and wait or die as the `orders.json` in it says.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from fakes import FakeModels, meadow
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.models import catalog
from sphericaldreamer.core.models.diffusion.inpainter import inpainter_of

FOLDER = "STAND_INS"  # The variable that names it.
PATIENCE = 60  # s. A wait for what never comes fails after it.
COMMAND = (sys.executable, "-m", "sphericaldreamer.core.worker")


def wait_until(is_true, meanwhile=lambda: None):
    deadline = time.monotonic() + PATIENCE
    while not (value := is_true()):
        assert time.monotonic() < deadline, "It never came."
        meanwhile()
        time.sleep(0.05)
    return value


class Journal:
    def __init__(self, folder):
        self.folder = Path(folder)

    def clear(self, **orders):
        """Give new orders. Each is by the kind of call.

        A call waits to be `together` with so many, for `seconds`, or `until` a word is written if so many
        came before it. With `dies`, the first of its kind ends its process so many times.
        """
        (self.folder / "journal").write_text("")
        (self.folder / "orders.json").write_text(json.dumps(orders))

    def orders(self, name):
        return json.loads((self.folder / "orders.json").read_text()).get(name, {})

    def write(self, word, kind="", seed=None):
        with (self.folder / "journal").open("a") as file:
            file.write(json.dumps([word, kind, seed, os.getpid()]) + "\n")

    def read(self, word=None, kind=None):
        lines = map(json.loads, (self.folder / "journal").read_text().split("\n")[:-1])
        entries = (SimpleNamespace(word=w, kind=k, seed=seed, pid=pid) for w, k, seed, pid in lines)
        return [entry for entry in entries if word in (None, entry.word) and kind in (None, entry.kind)]

    def most_at_once(self, kind):
        return max(np.cumsum([{"begun": 1, "ended": -1}[entry.word] for entry in self.read(kind=kind)]))


class StandIns(FakeModels):
    """They paint meadows, and tint holes by prompt and seed."""

    def __init__(self, choice, reporter, journal):
        super().__init__()
        self._preset, self._reporter, self._journal = choice.preset, reporter, journal
        self.fill_method = "none" if choice.preset == "photo" else "diffusion"
        self.painter = self.fill_networks = self
        self.inpainter = None if choice.preset == "photo" else inpainter_of("diffusion", self)
        self.depth.disparity = self._journalled("depth", self.depth.disparity)
        self.masks.segment = self._journalled("masks", self.masks.segment)
        self.sky.view_features = self._journalled("features", self.sky.view_features)
        self._is_loaded = False

    def _journalled(self, kind, method):
        def call(*arguments, **options):
            self._work(kind)
            return method(*arguments, **options)

        return call

    def _work(self, kind, seed=None):
        journal = self._journal
        if not self._is_loaded:
            journal.write("loaded", self._preset)
            self._is_loaded = True
        journal.write("begun", kind, seed)
        begun = journal.read("begun", kind)
        tries = sum(entry.seed == seed for entry in begun)
        if seed == begun[0].seed and tries <= journal.orders("dies").get(kind, 0):
            os.kill(os.getpid(), signal.SIGKILL)
        word, after = journal.orders("until").get(kind, (None, 0))
        place = [(entry.seed, entry.pid) for entry in begun].index((seed, os.getpid()))
        try:
            wait_until(lambda: len(journal.read("begun", kind)) >= journal.orders("together").get(kind, 0))
            if word and place >= after:
                wait_until(lambda: journal.read(word), lambda: self._reporter.emit("step", step=1, steps=9))
            time.sleep(journal.orders("seconds").get(kind, 0))
        except AssertionError:
            journal.write("gave up")
            raise
        finally:
            journal.write("ended", kind, seed)

    def identity(self, role):
        return f"fake {role} of {self._preset}" + self._journal.orders("revisions").get(str(os.getpid()), "")

    def fetch(self, roles):
        if "panorama" in roles:
            if self._preset == "paper":
                raise UserError("That model is gated.", "Log in.")
            self._reporter.emit("note", message=f"Preset {self._preset}.")

    def prepare(self, prompts):
        self._prompts = prompts

    def paint(self, prompt, seed, canvas=None, known=None):
        assert prompt in (self._prompts or [prompt])
        self._work("paint", seed)
        return meadow(self._journal.orders("width") or 256, seed)[0]

    def coarse(self, picture, hole):
        return picture

    def caption(self, panorama):
        self._work("caption")
        return f"grass of {panorama.sum() % 7}"

    def diffuse(self, task, expected, prompt, seed, picture, hole):
        assert prompt in expected
        self._work(task, seed)
        filled = picture.copy()
        filled[hole, 1] = 120 + (seed + sum(prompt.encode())) % 20
        return filled


def dask_setup(worker):
    """In place of the one module that would import torch here, the worker gets a card by its number."""
    journal = Journal(os.environ[FOLDER])
    catalog.open_models = lambda choice, reporter, *_: StandIns(choice, reporter, journal)

    def find_card():
        number = os.environ["CUDA_VISIBLE_DEVICES"]
        memory = journal.orders("cards").get(number, 24)
        return SimpleNamespace(kind="cuda", name=f"Card {number}", memory_gb=memory, quantises=True)

    device = SimpleNamespace(find_card=find_card, main_memory_gb=lambda: 32)
    sys.modules["sphericaldreamer.core.models.device"] = device


@contextmanager
def serving(journal, *options):
    """Run the real `serve`, with stand-ins on its workers. Yields its process, once it is ready."""
    log = journal.folder / f"serve-{time.monotonic_ns()}.log"
    variables = {
        FOLDER: str(journal.folder),
        "DASK_DISTRIBUTED__WORKER__PRELOAD": "['stand_ins']",
        "PYTHONPATH": os.pathsep.join(
            [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        ),
    }
    command = [*COMMAND, "serve", "--parent", str(os.getpid()), *map(str, options)]
    with log.open("w") as output:
        process = psutil.Popen(command, env=os.environ | variables, stdout=output, stderr=subprocess.STDOUT)
    process.log = log
    try:
        wait_until(lambda: "Serving at" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait(PATIENCE)


@contextmanager
def plain_cluster(workers):
    """Dask's own, in threads of this process, over plain TCP on loopback. Yields its address."""
    from distributed import LocalCluster

    place = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=workers, threads_per_worker=2, processes=False, **place) as cluster:
        yield cluster.scheduler_address

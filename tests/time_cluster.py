"""Time a painted world on a real cluster whose networks only wait: `python tests/time_cluster.py`.

All else is as shipped, and runs on this computer beside the workers.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from stand_ins import COMMAND, Journal, serving

LARGE, SMALL = ("paint", "background", "join"), ("depth", "masks", "features", "caption")


def seconds(workers, stops, wait):
    with tempfile.TemporaryDirectory() as folder:
        journal, file = Journal(folder), Path(folder, "cluster.json")
        journal.clear(seconds=dict.fromkeys(LARGE, wait) | dict.fromkeys(SMALL, wait / 100), width=1024)
        prompts = [f"--prompt=meadow {number}" for number in range(stops)]
        options = ["--quality", "draft", "--out", Path(folder, "world"), "--cluster", file, "--events"]
        with serving(journal, "--out", file, "--port", 0, "--cards", *range(workers)):
            start = time.perf_counter()
            subprocess.run([*COMMAND, "generate", *prompts, *options], check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--stops", type=int, default=12)
    parser.add_argument("--wait", type=float, default=35, help="seconds for a diffusion run; others take 1%%")
    arguments, first = parser.parse_args(), None
    for workers in arguments.workers:
        taken = seconds(workers, arguments.stops, arguments.wait)
        first = first or taken
        print(f"Workers: {workers}, {taken:.0f} s, speed-up {first / taken:.2f}", flush=True)


if __name__ == "__main__":
    main()

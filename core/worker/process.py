"""Settings of the worker's whole process. They are made before NumPy is imported."""

import atexit
import ctypes
import gc
import os
import platform
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # Of glibc's `mallopt`.
_MB = 2**20


def tune_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Tiles already fill the cores.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # Or an idle PyTorch thread spins on a wanted core.
    for thread in ("WORKER", "MAIN"):  # So does one of OpenCV's.
        os.environ.setdefault(f"OPENCV_THREAD_POOL_ACTIVE_WAIT_{thread}", "0")
    sys.setswitchinterval(0.001)  # Or each array call waits 5 ms behind a thread that imports.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)  # Full collections took a third of the imports' time.
    atexit.register(gc.freeze)  # Or Python ends by walking through all of PyTorch's objects.
    # glibc hands each large array back to the system, which must then clear every page of the next.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)  # What one thread frees, another can use.
        mallopt(_TRIM_THRESHOLD, 256 * _MB)
        for largest in (32, 128):  # An older glibc refuses the second.
            mallopt(_MMAP_THRESHOLD, largest * _MB)

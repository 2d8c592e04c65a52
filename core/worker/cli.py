"""Parse the command line, run one command, and turn failures into messages."""

import argparse
import errno
import importlib
import io
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psutil

from ..errors import UserError, runtime_cure
from . import commands
from .events import JsonLines, Terminal
from .process import tune_process
from .scratch import own_temporary_folder

PARENT_POLL = 0.25  # s


def all_commands(ending: str = "") -> dict[str, Any]:
    """Import the modules whose names end so. Each is one command, unless it lists several as `COMMANDS`."""
    by_name = {}
    for found in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}."):
        if found.name.endswith(ending):
            module = importlib.import_module(found.name)
            by_name |= {found.name.rpartition(".")[2]: module} if hasattr(module, "run") else {}
            by_name |= {type(one).__name__.lower(): one for one in getattr(module, "COMMANDS", ())}
    return by_name


def _parser(asked: str = "") -> argparse.ArgumentParser:
    """A command that has a module of its own need not wait for the others' libraries."""
    own = all_commands(f".{asked}")
    parser = argparse.ArgumentParser(prog="sphericaldreamer", description="Long 3D worlds to walk through.")
    subparsers = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for name, command in (own if asked in own else all_commands()).items():
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        worker = subparser.add_argument_group("as a worker")
        worker.add_argument("--events", action="store_true", help="report as JSON lines on standard output")
        worker.add_argument("--parent", type=int, metavar="PID", help="stop when this process ends")
        worker.add_argument("--blender", metavar="PROGRAM", help="use this Blender, not the bpy module")
        subparser.set_defaults(run=command.run)
    return parser


def _end_with(parent: int) -> None:
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_POLL)
    finally:
        os._exit(1)


@contextmanager
def _ending_tidily() -> Iterator[None]:
    """`kill` and `timeout` stop a command as Ctrl-C does, so that it removes what it has half written."""
    if threading.current_thread() is not threading.main_thread():  # No other gets signals.
        yield
        return
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def main(argv: Sequence[str] | None = None) -> int:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    argv = sys.argv[1:] if argv is None else argv
    arguments = _parser(*argv[:1]).parse_args(argv)
    reporter = JsonLines(sys.stdout) if arguments.events else Terminal()
    if arguments.parent:
        threading.Thread(target=_end_with, args=(arguments.parent,), daemon=True).start()
    try:
        with _ending_tidily(), own_temporary_folder():
            arguments.run(arguments, reporter)
    except UserError as error:
        reporter.emit("error", cause=error.cause, cure=error.cure)
        return 2
    except (ImportError, OSError) as error:
        if isinstance(error, ImportError) and not runtime_cure(str(error)):
            raise
        cure = runtime_cure(str(error)) or (
            "Free some disk space"
            if getattr(error, "errno", None) == errno.ENOSPC
            else "Check the path, its rights and the disk"
        )
        reporter.emit("error", cause=f"{error}.", cure=f"{cure}, then run this again; finished work is kept.")
        return 2
    except KeyboardInterrupt:
        reporter.emit("error", cause="Stopped.", cure="Run the same command again to resume.")
        return 128 + signal.SIGINT
    reporter.emit("done")
    return 0

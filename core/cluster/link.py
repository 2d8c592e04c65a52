"""One connection to a scheduler, through which all tasks and answers go. Any thread may use it."""

import asyncio
import itertools
import logging
import threading
import time
import uuid
import warnings
from collections.abc import Coroutine, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from typing import Any

import dask.config
from distributed import Client, KilledWorker, Security
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.comm.core import CommClosedError, FatalCommClosedError, connect
from distributed.versions import VersionMismatchWarning

from ..errors import UserError
from ..protocols import Reporter
from . import tasks
from .connection import Connection
from .messages import pack, unpack
from .version import version

CONNECTING = 8.0  # s to reach a scheduler, and then for its first worker to appear.
PATIENCE = 30.0  # s for which a scheduler may be silent, or have no worker while a dead one is restarted.
WATCHING = 1.0  # s between two looks at the scheduler, while an answer is awaited.
POLL = 0.1  # s
RESUME = "then run this again; finished work is kept."
_NEWEST_FILE = f"Give the connection file that its `serve` wrote last, {RESUME}"
_CONFIGURATION = {
    "distributed.admin.large-graph-warning-threshold": "4GB",  # Pictures travel inside their tasks.
    "distributed.diagnostics.computations.nframes": 0,  # Or the scheduler is sent the caller's source.
}


class _GoneError(Exception):
    """The one worker that was asked has left."""


def security_of(connection: Connection) -> Security:
    """All of a cluster of ours hold one certificate, and trust no other."""
    if connection.key:
        roles = ("client", "scheduler", "worker")
        keys = {f"tls_{role}_key": connection.key for role in roles}
        certificates = {f"tls_{role}_cert": connection.certificate for role in roles}
        return Security(require_encryption=True, tls_ca_file=connection.certificate, **keys, **certificates)
    return Security(require_encryption=connection.is_encrypted)


def require_reachable(connection: Connection, role: str) -> None:
    """Dask itself would wait for ever on a port that takes a connection and says nothing."""
    address, arguments = connection.address, security_of(connection).get_connection_args(role)
    if connection.is_encrypted and not arguments["ssl_context"]:
        raise UserError(
            f"{address} needs a key.",
            "Give the connection file in place of the address, or set Dask's own distributed.comm.tls.",
        )

    async def greet() -> None:
        await (await connect(address, timeout=2 * CONNECTING, **arguments)).close()

    try:
        asyncio.run(asyncio.wait_for(greet(), CONNECTING))
    except FatalCommClosedError as error:
        fault = "does not take this key" if "CERTIFICATE" in str(error).upper() else "does not speak TLS"
        raise UserError(f"The cluster at {address} {fault}.", _NEWEST_FILE) from None
    except CommClosedError:
        cause = f"{address} hung up: its scheduler has stopped, or needs a key that was not given."
        raise UserError(cause, _NEWEST_FILE) from None
    except Exception:  # What is no scheduler may answer anything.
        raise UserError(
            f"No scheduler answers at {address}.",
            f"Check that `sphericaldreamer serve` is running, and any tunnel or firewall, {RESUME}",
        ) from None


def _other_version(who: str, found: object) -> UserError:
    has = found if isinstance(found, str) else "no SphericalDreamer that can serve"
    return UserError(
        f"The cluster's {who} runs another version: it has {has}, and this computer {version()}.",
        f"Install the same release on both and restart the cluster, {RESUME}",
    )


class Link:
    def __init__(self, connection: Connection, reporter: Reporter) -> None:
        dask.config.set(_CONFIGURATION)
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Its faults are explained here.
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)  # Only Dask's own matters.
        require_reachable(connection, "client")
        self._address, self._reporter = connection.address, reporter
        self._topic, self._numbers = f"sphericaldreamer-{uuid.uuid4().hex}", itertools.count()
        self._awaited: set[int] = set()
        self._notes: set[str] = set()
        self._cancelled, self._looking = threading.Event(), threading.Lock()
        self._looked = self._empty_since = time.monotonic()
        self.workers: dict[str, str] = {}  # Their names, by address.
        with self._explained():
            self._client: Any = Client(
                connection.address,
                security=security_of(connection),
                timeout=CONNECTING,  # pyright: ignore[reportArgumentType]
                set_as_default=False,
                direct_to_workers=False,  # So one port is enough for a tunnel.
            )
        # A wait that is given up leaves coroutines of Dask's, whose ends asyncio would print.
        self._client.loop.asyncio_loop.set_exception_handler(lambda *_: None)
        try:
            with self._explained():
                self._await_workers(CONNECTING)
                self._require_one_version()
                self._client.subscribe_topic(self._topic, self._report)
        except BaseException:
            self.close()
            raise

    def ask(self, task: str, *arguments: Any) -> Any:
        """Have whichever worker is free run one of `tasks`. If it dies, Dask gives the task to another."""
        with self._explained():
            return self._answer(*self._submit(task, arguments))[1]

    def ask_all(self, task: str, *arguments: Any) -> dict[str, Any]:
        """Return each worker's answer under its name, less those that have left meanwhile."""
        answers = []
        with self._explained():
            while not answers:
                self._await_workers(PATIENCE)
                sent = [(*self._submit(task, arguments, worker), worker) for worker in self.workers]
                for one in sent:
                    with suppress(_GoneError):
                        answers.append(self._answer(*one))
        return dict(sorted(answers, key=lambda answer: answer[0]))

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        """The scheduler cancels the tasks of a client that has gone, however it went."""
        self.cancel()
        with suppress(OSError):
            self._client.close(timeout=WATCHING)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise UserError(
                "One task ended each of the cluster's workers that took it, as happens when memory runs out.",
                f"Free some memory there or choose a smaller preset, {RESUME}",
            ) from None
        except (OSError, ClosedClientError, FutureCancelledError):
            raise UserError(
                f"The cluster's scheduler at {self._address} was lost.",
                f"Check that it is running, and any tunnel, {RESUME}",
            ) from None

    def _look(self, patience: float) -> None:
        """See that the scheduler answers and has workers. Without any, Dask would wait for ever."""
        if self._cancelled.is_set():
            raise futures.CancelledError
        if self._client.status != "running":
            raise ConnectionError
        seen = self._client.sync(self._client.scheduler.identity, callback_timeout=PATIENCE)["workers"]
        self._looked = time.monotonic()
        if self.workers:
            self._empty_since = self._looked
        self.workers = {address: str(worker["name"]) for address, worker in seen.items()}
        if not seen and self._looked - self._empty_since > patience:
            raise UserError(
                f"The cluster at {self._address} has no workers.",
                f"Start one with `sphericaldreamer serve --join`, {RESUME}",
            )

    def _await_workers(self, patience: float) -> None:
        self._look(patience)
        while not self.workers:
            time.sleep(POLL)
            self._look(patience)

    def _result(self, coroutine: Coroutine[Any, Any, Any], worker: str | None = None) -> Any:
        running = asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)
        try:
            while not futures.wait([running], POLL).done:
                with self._looking:
                    if self._cancelled.is_set() or time.monotonic() - self._looked > WATCHING:
                        self._look(PATIENCE)
                if worker and worker not in self.workers:
                    raise _GoneError
            return running.result()
        finally:
            running.cancel()

    def _require_one_version(self) -> None:
        """These calls are no tasks, since a worker that cannot unpickle a task shuts down."""
        client = self._client
        try:
            found = client.run_on_scheduler(version, callback_timeout=PATIENCE)
        except (ImportError, AttributeError) as error:
            found = error
        if found != version():
            raise _other_version("scheduler", found)
        for address, found in self._result(client.run(version, on_error="return", asynchronous=True)).items():
            name = f"worker {self.workers.get(address, address)}"
            if isinstance(found, OSError):
                raise UserError(
                    f"The cluster's scheduler cannot reach its {name}, at {address}.",
                    f"Open that computer's firewall to the scheduler, or stop that worker, {RESUME}",
                )
            if found != version():
                raise _other_version(name, found)

    def _submit(self, task: str, arguments: tuple[Any, ...], worker: str | None = None) -> tuple[int, Any]:
        if self._cancelled.is_set():
            raise futures.CancelledError
        number, request = next(self._numbers), pack([task, *arguments])
        self._awaited.add(number)
        key = f"{self._topic}-{number}"
        return number, self._client.submit(
            tasks.run, version(), self._topic, number, request, key=key, workers=worker
        )

    def _answer(self, number: int, future: Any, worker: str | None = None) -> tuple[str, Any]:
        try:
            data = self._result(self._client.gather(future, asynchronous=True), worker)
        finally:
            self._awaited.discard(number)
            future.release()
        outcome, name, value = unpack(data)
        if outcome == "version":
            raise _other_version(f"worker {name}", value)
        if outcome == "refusal":
            raise UserError(f"On the cluster's worker {name}: {value[0]}", value[1])
        if outcome == "fault":
            raise RuntimeError(f"The cluster's worker {name} failed.\n{value}")
        return name, value

    def _report(self, logged: tuple[float, Any]) -> None:
        """Many workers say the same, and count their steps at once: the oldest task speaks for all."""
        number, event, fields = logged[1]
        if event == "note":
            if (message := fields["message"]) not in self._notes:
                self._notes.add(message)
                self._reporter.emit("note", message=f"On the cluster: {message}")
        elif number == min(self._awaited.copy(), default=None):
            if event == "progress":
                self._reporter.progress(f"On the cluster: {fields['stage']}", fields["fraction"])
            else:
                self._reporter.emit(event, **fields)

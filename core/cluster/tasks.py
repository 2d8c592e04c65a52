"""What a worker does. Its models stay loaded from task to task, until one asks for other models."""

import threading
import time
import traceback
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import dask.config
from distributed import get_worker

from ..errors import UserError
from ..models import catalog
from ..spec import ModelChoice
from . import machine
from .messages import pack, unpack
from .version import version

MODEL_CACHE = "sphericaldreamer.model-cache"  # In Dask's configuration.
ROLES = ("panorama", "fill", "depth", "masks", "sky", "people")
PROGRESS_INTERVAL = 0.25  # s


class _Cancelled(BaseException):
    """Nobody waits for the answer any more."""


class _Relay:
    """It reports for the running task. Dask cannot stop a thread, so a cancelled task ends in here."""

    def follow(self, topic: str, number: int) -> None:
        self._worker, self._topic, self._number, self._last = get_worker(), topic, number, 0.0
        self._key = self._worker.get_current_task()

    def check(self) -> None:
        task = self._worker.state.tasks.get(self._key)
        if task is None or task.state == "cancelled":
            raise _Cancelled

    def progress(self, stage: str, fraction: float) -> None:
        if time.monotonic() - self._last > PROGRESS_INTERVAL:
            self._last = time.monotonic()
            self.emit("progress", stage=stage, fraction=fraction)

    def emit(self, event: str, **fields: Any) -> None:
        self.check()
        self._worker.log_event(self._topic, [self._number, event, fields])


class _Host:
    """Each public method is a task. A `choice` is the fields of a `ModelChoice` that names its preset."""

    def __init__(self) -> None:
        self.turn, self.relay = threading.Lock(), _Relay()  # A worker may have many threads, and one card.
        self._choice: object = None
        self._models: Any = None
        self._fetched: set[str] = set()

    @property
    def _cache(self) -> Path | None:
        folder = dask.config.get(MODEL_CACHE, None)
        return Path(str(folder)) if folder else None

    def _open(self, choice: Sequence[Any]) -> Any:
        return catalog.open_models(ModelChoice(*choice), self.relay, False, self._cache)

    def survey(self) -> dict[str, Any]:
        return machine.survey(self._cache)

    def facts(self, choice: Sequence[Any], roles: Sequence[str]) -> dict[str, Any]:
        """Fetch some roles, and describe all. What is loaded stays."""
        models = self._open(choice)
        models.fetch(roles)
        questions = ("identity", "settings", "precision", "installed")
        answers = {name: {role: getattr(models, name)(role) for role in ROLES} for name in questions}
        return answers | {"fill_method": models.fill_method}

    def call(self, choice: Sequence[Any], identities: Mapping[str, str], *paths: Sequence[Any]) -> Any:
        """Follow each path from the models, and return the last one's end.

        A name on a path takes that attribute, and a pair of arguments and options calls it.
        """
        if choice != self._choice:
            if self._models:
                self._models.release()
            self._models, self._choice, self._fetched = self._open(choice), choice, set()
        if missing := sorted(identities.keys() - self._fetched):  # It may have joined after the run began.
            self._models.fetch(missing)
            self._fetched.update(missing)
        for role, identity in identities.items():
            if (own := self._models.identity(role)) != identity:
                raise UserError(
                    f"Its {role} model is {own}, and another worker's is {identity}.",
                    "Delete the older one from its worker's model cache.",
                )
        return [reduce(_follow, path, self._models) for path in paths][-1]


def _follow(value: Any, step: Any) -> Any:
    return getattr(value, step) if isinstance(step, str) else value(*step[0], **step[1])


_HOST = _Host()


def run(wanted: str, topic: str, number: int, request: bytes) -> bytes:
    """Return its outcome and what goes with that. An exception could need torch to be unpickled."""
    name = str(get_worker().name)
    if wanted != version():
        return pack(("version", name, version()))
    try:
        with _HOST.turn:
            _HOST.relay.follow(topic, number)
            _HOST.relay.check()
            task, *arguments = unpack(request)
            return pack(("answer", name, getattr(_HOST, task)(*arguments)))
    except _Cancelled:
        return b""
    except UserError as error:
        return pack(("refusal", name, (error.cause, error.cure)))
    except OSError as error:
        return pack(("refusal", name, (f"{error}.", "Check that computer's disk, then run this again.")))
    except Exception:
        return pack(("fault", name, traceback.format_exc()))

"""A scheduler and a worker for each card. Every port that they open asks for the key, or is on loopback."""

import asyncio
import datetime
import logging
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import dask.config
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Nanny, Scheduler, Worker
from distributed.comm.addressing import get_address_host

from ..errors import UserError
from .connection import LOOPBACK, Connection, address_of, is_loopback
from .link import security_of
from .tasks import MODEL_CACHE

Listen = tuple[str, int]  # An IP address and a port.

CPU = "cpu"
STOPPING = 2.0  # s that a worker gets to end by itself.
_VISIBLE = "CUDA_VISIBLE_DEVICES"  # PyTorch for AMD's cards reads it too.
_CONFIGURATION = {
    "distributed.nanny.pre-spawn-environ": {},  # Dask's would leave a network one core.
    "distributed.diagnostics.nvml": False,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",  # Loading a model holds the event loop up.
}


class _Scheduler(Scheduler):
    def start_http_server(self, *_: Any, **__: Any) -> None:
        """With no dashboard Dask still serves its logs and a proxy, to anyone and without TLS."""


class _Worker(Worker):
    start_http_server = _Scheduler.start_http_server

    def __init__(self, *arguments: Any, **options: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal's Ctrl-C is left to its nanny.
        super().__init__(*arguments, **options)


def new_connection() -> Connection:
    """Dask's `Security.temporary` lasts a year, and begins too late for a computer whose clock is behind."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "SphericalDreamer")])
    lifetime = datetime.datetime(2000, 1, 1), datetime.datetime(9999, 12, 31)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *lifetime)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Connection("", builder.sign(key, hashes.SHA256()).public_bytes(pem).decode(), secret.decode())


def cards_here() -> list[str]:
    """List them as the driver numbers them. Without any there is one worker, which uses a Mac's GPU."""
    from ..models.device import card_count

    count = card_count()
    visible = os.environ[_VISIBLE].split(",") if _VISIBLE in os.environ else map(str, range(count))
    return list(visible)[:count] or [CPU]


async def _start_scheduler(stack: AsyncExitStack, connection: Connection, host: str, port: int) -> Any:
    listening = address_of("tls", host, port).removeprefix("tls://")
    scheduler = _Scheduler(host=listening, protocol="tls", security=security_of(connection), dashboard=False)
    try:
        return await stack.enter_async_context(scheduler)
    except RuntimeError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        raise UserError(
            f"The scheduler cannot listen on {listening} ({error.__cause__.strerror}).",
            "Give another --port, or with --listen an address of this computer's.",
        ) from None


def _nanny(connection: Connection, number: int, card: str, is_beside_scheduler: bool) -> Nanny:
    """It restarts its worker. Only the scheduler calls on the two, since no task needs another's result."""
    return Nanny(
        connection.address,
        host=LOOPBACK if is_beside_scheduler else None,  # None is the address that leads to the scheduler.
        security=security_of(connection),
        worker_class=_Worker,
        name=f"{socket.gethostname()}-{os.getpid()}-{number}",
        env={_VISIBLE: "-1" if card == CPU else card},
        nthreads=1,
        memory_limit="0",  # Dask would take a loaded model for a leak.
        silence_logs=logging.WARNING,
    )


async def _serve(
    connection: Connection, listen: Listen | None, cards: Sequence[str], ready: Callable[[Connection], None]
) -> None:
    async with AsyncExitStack() as stack:
        inner = connection
        if listen:
            scheduler = await _start_scheduler(stack, connection, *listen)
            inner = connection = replace(connection, address=scheduler.address)
            if (ip := ip_address(listen[0])).is_unspecified:
                own = LOOPBACK if ip.version == 4 else "::1"
                inner = replace(connection, address=address_of("tls", own, scheduler.port))
        is_beside = bool(listen) or is_loopback(get_address_host(inner.address))
        nannies = [_nanny(inner, number, card, is_beside) for number, card in enumerate(cards)]
        stack.push_async_callback(lambda: asyncio.gather(*(nanny.close(STOPPING) for nanny in nannies)))
        await asyncio.gather(*nannies)
        ready(connection)
        await asyncio.gather(*(nanny.finished() for nanny in nannies))
    raise UserError(
        f"The workers have stopped: their scheduler at {connection.address} was lost, or sent them away.",
        "Run this again once it is back.",
    )


def serve(
    connection: Connection,
    listen: Listen | None,
    cards: Sequence[str],
    cache: Path | None,
    ready: Callable[[Connection], None],
) -> None:
    """Start a scheduler, or with nowhere to `listen` join the connection's. Ctrl-C or `kill` ends it."""
    dask.config.set(_CONFIGURATION | {MODEL_CACHE: str(cache.absolute()) if cache else None})
    logging.getLogger("distributed").setLevel(logging.WARNING)
    # For SIGINT alone, asyncio cancels the work in good order.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(connection, listen, cards, ready))

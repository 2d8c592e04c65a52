"""Lend this computer's graphics cards to others, who give its connection file to --cluster."""

from argparse import ArgumentParser, Namespace
from ipaddress import ip_address
from pathlib import Path

from ...cluster.connection import (
    LOOPBACK,
    PORT,
    Connection,
    read_connection,
    require_outside_worlds,
    write_connection,
)
from ...errors import UserError
from ...protocols import Reporter
from ...validation import require

FILE = Path("cluster.json")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help=f"the connection file; one that exists keeps its key ({FILE})",
    )
    add("--listen", metavar="IP", help="this computer's address, or 0.0.0.0 for all (default: loopback only)")
    add("--port", type=int, metavar="N", help=f"the scheduler's (default {PORT})")
    add("--join", metavar="FILE|ADDRESS", help="give the workers to that scheduler, and start none")
    add("--cards", nargs="+", metavar="N", help="a worker for each of these numbers, or 'cpu' (default: all)")
    add("--model-cache", type=Path, metavar="DIR", help="download models into this folder")


def _listening(arguments: Namespace) -> tuple[str, int] | None:
    if arguments.join:
        is_alone = arguments.listen is None and arguments.port is None
        require(is_alone, "--listen and --port are a scheduler's, and --join starts none.", "Leave them out.")
        return None
    port = PORT if arguments.port is None else arguments.port
    require(0 <= port < 2**16, f"The port is {port}.", "Give 1 to 65535, or 0 for any that is free.")
    try:
        return str(ip_address(arguments.listen or LOOPBACK)), port
    except ValueError:
        cure = "Give one of this computer's, such as 192.168.1.20, or 0.0.0.0 for all."
        raise UserError(f"{arguments.listen!r} is no IP address.", cure) from None


def run(arguments: Namespace, reporter: Reporter) -> None:
    from ...cluster import link, serving

    listen, path = _listening(arguments), (arguments.out or FILE).expanduser()
    for card in arguments.cards or ():
        require(
            card.isdecimal() or card == serving.CPU, f"{card!r} is no card.", "Give its number, or 'cpu'."
        )
    joined = read_connection(arguments.join) if arguments.join else None
    if joined and not arguments.out and Path(arguments.join).expanduser().is_file():
        path = Path(arguments.join).expanduser()  # One copy of a key is enough.
    require_outside_worlds(path)
    former = read_connection(str(path)) if path.is_file() else None
    if joined:
        is_free = not (former and former.key) or former.key == joined.key
        require(is_free, f"{path} holds the key of another cluster.", "Give another --out.")
        link.require_reachable(joined, "worker")
    connection = joined or (former if former and former.key else serving.new_connection())
    cards = arguments.cards or serving.cards_here()

    def ready(connection: Connection) -> None:
        if connection != former:
            write_connection(path, connection)
        message = (
            f"Serving at {connection.address}, with a worker on each of: {', '.join(cards)}. Give --cluster "
            f"{path}, or a copy of it. Whoever has that file can run programs here. Ctrl-C stops."
        )
        reporter.emit("note", message=message)

    serving.serve(connection, listen, cards, arguments.model_cache, ready)

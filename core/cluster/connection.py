"""Where a cluster is, and the key to it. Blender uses this module too, so it imports no Dask."""

import json
import os
import re
import ssl
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from ..errors import UserError
from ..storage.atomic import PARTIAL_PREFIX, move
from ..storage.world import MANIFEST

PORT = 8786  # Dask's own.
LARGEST_FILE = 2**20  # Bytes. Dask's own scheduler file lists its workers, and is larger than ours.
LOOPBACK = "127.0.0.1"
KEY_FOR_FILE = "The cluster is given as the text of its key.", "Give the name of the connection file."
_ADDRESS = re.compile(r"(?:(\w+)://)?(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?/?", re.ASCII)
_COPY_AGAIN = "Copy the file that `sphericaldreamer serve` wrote again, whole."


@dataclass(frozen=True)
class Connection:
    """Its certificate and key are PEM text. With neither, TLS takes those of Dask's own configuration."""

    address: str
    certificate: str = field(default="", repr=False)
    key: str = field(default="", repr=False)

    @property
    def is_encrypted(self) -> bool:
        return self.address.startswith("tls://")


def is_key(text: str) -> bool:
    return "-----BEGIN" in text


def is_address(text: str) -> bool:
    """Without its scheme or its port, it is taken for a file's name."""
    return bool(re.search(r"://|:\d+$", text.strip()))


def is_loopback(host: str) -> bool:
    """No name is looked up: what it stands for could change before the connection is made."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return False


def address_of(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def _checked(text: str, has_key: bool) -> str | None:
    """Spell an address in full, or return None if it is none."""
    if not (match := _ADDRESS.fullmatch(text.strip().lower())):
        return None
    scheme, host, port = match[1] or ("tls" if has_key else "tcp"), match[2] or match[3], match[4] or PORT
    if not 0 < int(port) < 2**16:
        return None
    address = address_of(scheme, host := LOOPBACK if host == "localhost" else host, int(port))
    if scheme != "tls" and (scheme != "tcp" or has_key):
        raise UserError(f"The cluster's address {address} is not one of TLS.", "Begin it with tls://.")
    if scheme == "tcp" and not is_loopback(host):
        raise UserError(
            f"{address} is plain TCP to another computer, over which anyone between could run code on both.",
            "Use the connection file that `sphericaldreamer serve` writes; or open a tunnel with "
            f"`ssh -N -L {port}:localhost:{port} {host}`, and give localhost:{port}.",
        )
    return address


def read_connection(text: str) -> Connection:
    """Read FILE or ADDRESS. No message repeats what may be a key."""
    if is_key(text):
        raise UserError(*KEY_FOR_FILE)
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - Path's own fails on an unknown user.
    if os.path.isfile(path):  # noqa: PTH113 - Path's own fails on a long name.
        return _read_file(path)
    if is_address(text) and (address := _checked(text, has_key=False)):
        return Connection(address)
    raise UserError(
        f"The cluster {text!r} is neither a file nor an address.",
        f"Give the connection file that `sphericaldreamer serve` wrote, or such as localhost:{PORT}.",
    )


def _read_file(path: Path) -> Connection:
    def damaged(fault: str) -> UserError:
        return UserError(f"{path} is not a connection file, or is damaged: {fault}.", _COPY_AGAIN)

    if path.stat().st_size > LARGEST_FILE:
        raise damaged("it is far too large")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(f"it is not JSON at line {getattr(error, 'lineno', 1)}") from None
    names = ("address", "certificate", "key")
    given, certificate, key = (content.get(name, "") if isinstance(content, dict) else "" for name in names)
    if not all(isinstance(value, str) for value in (given, certificate, key)):
        raise damaged("its address, certificate and key are not all text")
    if certificate or key:
        require_outside_worlds(path)
        _keep_private(path)
        if not _are_a_pair(certificate, key):
            raise damaged("its key and its certificate are not whole, or not each other's")
    if not (address := _checked(given, has_key=bool(key))):
        raise damaged(f"it has no address such as tls://{LOOPBACK}:{PORT}")
    return Connection(address, certificate, key)


def _are_a_pair(certificate: str, key: str) -> bool:
    """The ssl module reads a key only from a file. A temporary folder is its owner's alone."""
    with tempfile.TemporaryDirectory() as folder, suppress(ValueError, OSError):
        paths = Path(folder, "certificate"), Path(folder, "key")
        for path, text in zip(paths, (certificate, key), strict=True):
            path.write_bytes(text.encode("ascii"))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(*paths, password="")
        return True
    return False


def require_outside_worlds(path: Path) -> None:
    for folder in path.resolve().parents:
        if (folder / MANIFEST).is_file():
            raise UserError(
                f"{path} would give the cluster's key to whoever is sent the world in {folder}.",
                "Keep it outside that folder.",
            )


def _keep_private(path: Path) -> None:
    """A copy that came by mail or on a stick is readable by all."""

    def is_shared() -> bool:
        return os.name == "posix" and bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))

    with suppress(OSError):
        if is_shared():
            path.chmod(path.stat().st_mode & stat.S_IRWXU)
    if is_shared():
        raise UserError(
            f"{path} holds the cluster's key, and cannot be closed to other users where it is.",
            "Copy it to your home folder.",
        )


def write_connection(path: Path, connection: Connection) -> None:
    """It is made in a temporary folder, whose owner-only rights it inherits on Windows too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path.parent) as folder:
        descriptor, scratch = tempfile.mkstemp(dir=folder)
        with os.fdopen(descriptor, "w", encoding="ascii") as file:
            print(json.dumps(vars(connection), indent=1), file=file)
        move(Path(scratch), path)

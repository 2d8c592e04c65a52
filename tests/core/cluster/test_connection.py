"""What is refused before any connection is made, and the connection file."""

import json
import os
import socket
import subprocess
import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sketches import refused
from sphericaldreamer.core.cluster import connection, link
from sphericaldreamer.core.cluster.connection import Connection, read_connection, write_connection
from sphericaldreamer.core.cluster.messages import pack, unpack
from sphericaldreamer.core.cluster.serving import cards_here, new_connection
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.worker.cli import all_commands

OURS = replace(new_connection(), address="tls://127.0.0.1:8786")
SECRET = OURS.key.splitlines()[1]


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("It went on to the network.")

    for name in ("socket", "getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, refuse)


def saved(path, **changes):
    path.write_text(json.dumps(vars(OURS) | changes))
    return str(path)


@pytest.mark.parametrize(
    "address",
    ["tcp://192.0.2.7:8786", "gpu.example:8786", "tcp://[2001:db8::1]", "0.0.0.0:1", "127.0.0.1.example:1"],
)
def test_plain_tcp_to_another_host_is_refused_with_the_tunnel_to_open(address, offline, tmp_path, capsys):
    in_file = saved(tmp_path / "scheduler.json", address=address, key="", certificate="")
    for place in (address, in_file):
        refused(capsys, "ssh -N -L", "generate", "--prompt", "a", "--out", tmp_path / "w", "--cluster", place)
        refused(capsys, "ssh -N -L", "serve", "--join", place)
    assert not (tmp_path / "w").exists()


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("localhost:9000", "tcp://127.0.0.1:9000"),
        (" TCP://127.0.0.2/ ", "tcp://127.0.0.2:8786"),
        ("[::1]:80", "tcp://[::1]:80"),
        ("tls://gpu.example", "tls://gpu.example:8786"),
    ],
)
def test_an_address_is_spelled_in_full(typed, address, offline):
    assert read_connection(typed) == Connection(address)


@pytest.mark.parametrize(
    "typed", ["", "missing.json", "ws://localhost:1", "localhost:99999", "x" * 999, OURS.key]
)
def test_what_is_no_cluster_is_refused_and_a_key_is_not_repeated(typed, offline):
    with pytest.raises(UserError) as refusal:
        read_connection(typed)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key": OURS.key[:80] + OURS.key[90:]}, "not whole"),
        ({"key": new_connection().key}, "not each other's"),
        ({"certificate": "é"}, "not whole"),
        ({"key": ""}, "not whole"),
        ({"key": None}, "not all text"),
        ({"address": OURS.key}, "no address"),
        ({"address": "tcp://127.0.0.1:1"}, "not one of TLS"),
        ({"more": "x" * connection.LARGEST_FILE}, "too large"),
    ],
)
def test_a_damaged_file_is_refused_by_its_fault(changes, cause, tmp_path, offline):
    with pytest.raises(UserError, match=cause) as refusal:
        read_connection(saved(tmp_path / "cluster.json", **changes))
    assert SECRET.lower() not in str(refusal.value).lower()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_copy_from_windows_is_read_and_closed_to_others_and_half_of_one_is_not(encoding, tmp_path):
    text, path = json.dumps(vars(OURS), indent=1).replace("\n", "\r\n"), tmp_path / "cluster.json"
    path.write_text(text, encoding)
    path.chmod(0o664)
    assert read_connection(str(path)) == OURS and path.stat().st_mode & 0o777 == 0o600
    assert SECRET not in repr(OURS)
    path.write_text(text[:-200], encoding)
    with pytest.raises(UserError, match="not JSON"):
        read_connection(str(path))


def test_the_key_is_its_owners_from_the_first_byte(tmp_path, monkeypatch):
    modes, fdopen = [], os.fdopen
    monkeypatch.setattr(
        os, "fdopen", lambda file, *a, **k: modes.append(os.fstat(file).st_mode) or fdopen(file, *a, **k)
    )
    (path := tmp_path / "cluster.json").write_text("An older one, which all may read.")
    usual = os.umask(0)
    try:
        write_connection(path, OURS)
    finally:
        os.umask(usual)
    assert [mode & 0o777 for mode in (*modes, path.stat().st_mode)] == [0o600] * 2
    assert read_connection(str(path)) == OURS and list(tmp_path.iterdir()) == [path]


def test_a_key_is_neither_written_into_a_world_nor_used_from_one(tmp_path, offline, capsys):
    (tmp_path / "world.json").write_text("{}")
    refused(capsys, "whoever is sent the world", "serve", "--out", tmp_path / "more" / "cluster.json")
    refused(capsys, "whoever is sent the world", "doctor", "--cluster", saved(tmp_path / "cluster.json"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--listen", "my computer"], "no IP address"),
        (["--port", "70000"], "The port is"),
        (["--cards", "all"], "is no card"),
        (["--join", "localhost:1", "--port", "2"], "starts none"),
        (["--join", "localhost:1", "--out", "ours.json"], "key of another cluster"),
        (["--out", "notes.txt"], "not a connection file"),
    ],
)
def test_serve_refuses_mistakes_and_writes_over_nothing(
    options, cause, tmp_path, monkeypatch, offline, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    saved(Path("ours.json"))
    refused(capsys, cause, "serve", *options)
    assert Path("notes.txt").read_text() == "mine" and read_connection("ours.json") == OURS


@pytest.mark.parametrize(
    ("count", "visible", "cards"), [(2, None, ["0", "1"]), (2, "3,1", ["3", "1"]), (0, "", ["cpu"])]
)
def test_each_visible_card_gets_a_worker(count, visible, cards, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: count)
    monkeypatch.setattr(os, "environ", {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
    assert cards_here() == cards


@pytest.mark.parametrize("option", ["--depth-model", "--lora"])
def test_a_model_in_a_file_stays_here(option, tmp_path, offline, capsys, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    (model := tmp_path / "mine.safetensors").touch()
    words = ("generate", "--prompt", "a", "--out", tmp_path / "w", option, model, "--cluster", "localhost:1")
    refused(capsys, "mine.safetensors is a file of this computer's", *words)


def test_a_port_that_says_nothing_is_given_up(monkeypatch, capsys):
    monkeypatch.setattr(link, "CONNECTING", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        refused(capsys, "No scheduler answers", "doctor", "--cluster", f"localhost:{silent.getsockname()[1]}")


def test_only_arrays_and_plain_values_can_be_sent():
    picture = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)[:, ::-2]
    back, rest = unpack(pack([picture, {"prompt": "é\udce9", "seed": np.int64(7), "none": None}]))
    assert np.array_equal(back, picture) and back.dtype == np.uint8 and back.flags.writeable
    assert rest == {"prompt": "é\udce9", "seed": 7, "none": None}
    for other in (Path("photo.jpg"), print, np.array([Path()])):
        with pytest.raises((TypeError, ValueError)):
            pack(other)


def test_without_the_option_dask_is_not_imported_and_nothing_listens(tmp_path):
    script = """
import sys
sys.addaudithook(lambda event, _: event == "socket.bind" and print(event))
import pytest, sketches
sketches.sketch(patch := pytest.MonkeyPatch())
from sphericaldreamer.core.worker import building, model_options
patch.setattr(building, "open_models", model_options.open_models)
patch.setattr(model_options.catalog, "open_models", lambda *_: sketches.FakeModels())
sketches.done("generate", "--prompt", "meadow", "--out", sys.argv[1])
print(*{"dask", "distributed", "tornado", "cryptography"} & set(sys.modules), end="")
"""
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2])
    assert not said and (tmp_path / "world.json").is_file()


def test_whatever_chooses_models_takes_a_cluster():
    def usage(command):
        command.add_arguments(parser := ArgumentParser())
        return parser.format_usage()

    usages = {name: usage(command) for name, command in all_commands().items()}
    choosers = {name for name, text in usages.items() if "--preset" in text or "--clip " in text}
    assert {"generate", "redo", "refine", "repaint", "objects", "keep", "evaluate", "doctor"} <= choosers
    assert all("--cluster" in usages[name] for name in choosers)

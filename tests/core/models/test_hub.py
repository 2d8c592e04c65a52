"""Downloads, against a small hub on the loopback interface."""

import hashlib
import json
import os
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlparse

import pytest
from huggingface_hub import constants, scan_cache_dir
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.models.cached import download_gb, usual_cache
from sphericaldreamer.core.models.hub import ModelCache
from sphericaldreamer.core.models.presets import PRESETS, Checkpoint
from sphericaldreamer.core.models.weights import is_wanted

COMMIT = "a" * 40
TOKEN = "hf_madeUpForThisTest"
WEIGHTS = bytes(range(256)) * 400
MODEL = Checkpoint("someone/depth")
WANTED = [("depth", MODEL)]


def lfs(content):
    return {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 0}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlparse(self.path).path)
        if hub.refusal and path.startswith("/someone") and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer(hub.refusal[0], b"", {"X-Error-Code": hub.refusal[1]})
        if "/tree/" in path:
            tree = [
                {"type": "file", "path": name, "size": len(content), "oid": COMMIT, "lfs": lfs(content)}
                for name, content in hub.files.items()
            ]
            return self.answer(200, json.dumps(tree).encode(), {})
        if path.startswith("/api/"):
            files = [{"rfilename": name} for name in hub.files]
            listing = {"id": MODEL.repo, "sha": COMMIT, "siblings": files, "cardData": {"license": "mit"}}
            return self.answer(200, json.dumps(listing).encode(), {})
        name = path.partition(f"{COMMIT}/")[2]
        content = hub.files[name]
        headers = {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": COMMIT}
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if self.command == "GET":
            hub.sent.append((name, start))
            content = content[::-1] if hub.corrupt else content
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        self.answer(206 if start else 200, content[start:], headers)

    do_HEAD = do_GET

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            cut = self.server.drops and content == WEIGHTS and self.server.drops.pop()
            self.wfile.write(content[: cut or None])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {
        "model.safetensors": WEIGHTS,
        "config.json": b"{}",
        "pytorch_model.bin": b"",
        "run.py": b"",
    }
    server.sent, server.refusal, server.corrupt, server.drops = [], None, False, []
    address = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "usual"),
        "HF_TOKEN_PATH": str(tmp_path / "token"),
        "HF_HUB_OFFLINE": False,
        "DOWNLOAD_CHUNK_SIZE": 10_000,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr("time.sleep", lambda _: None)  # The library waits between its retries.
    monkeypatch.delenv("HF_TOKEN", raising=False)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    stop(server)


def stop(hub):
    hub.shutdown()
    hub.server_close()


def test_size_and_licence_come_before_the_download_and_progress_with_it(hub, listener):
    ModelCache().fetch(WANTED, listener)
    assert listener.events[0]["message"] == "To download: someone/depth, 0.00 GB, licence mit."
    assert sum(event["event"] == "progress" for event in listener.events) > 10
    assert hub.sent == [("config.json", 0), ("model.safetensors", 0)]
    folder, commit = ModelCache().find("depth", MODEL)
    assert (folder / "model.safetensors").read_bytes() == WEIGHTS and commit == COMMIT
    assert [repo.repo_id for repo in scan_cache_dir(ModelCache().folder).repos] == [MODEL.repo]


def test_a_dropped_connection_is_taken_up_where_it_broke(hub, listener):
    hub.drops = [40_000]
    ModelCache().fetch(WANTED, listener)
    assert hub.sent[-1] == ("model.safetensors", 40_000)
    assert (ModelCache().find("depth", MODEL)[0] / "model.safetensors").read_bytes() == WEIGHTS


def test_an_interrupted_download_keeps_finished_files_and_leaves_no_litter(hub, listener):
    def progress(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ModelCache().fetch(WANTED, SimpleNamespace(progress=progress, emit=listener.emit))
    assert ModelCache().find("depth", MODEL) is None
    blobs = next(ModelCache().folder.glob("*/blobs"))
    for name in ("killed", "running"):
        (blobs / f"{name}.incomplete").touch()
    os.utime(blobs / "killed.incomplete", (0, 0))
    ModelCache().fetch(WANTED, listener)
    assert [name for name, _ in hub.sent].count("config.json") == 1
    assert [file.stem for file in blobs.glob("*.incomplete")] == ["running"]
    assert (ModelCache().find("depth", MODEL)[0] / "model.safetensors").read_bytes() == WEIGHTS


def test_a_damaged_download_is_not_kept(hub, listener):
    hub.corrupt, hub.files["config.json"] = True, b"1"
    with pytest.raises(UserError, match="damaged"):
        ModelCache().fetch(WANTED, listener)
    hub.corrupt = False
    ModelCache().fetch(WANTED, listener)
    assert hub.sent[-1] == ("model.safetensors", 0)


def test_a_cached_model_needs_no_network_even_with_another_cache_folder(hub, listener, tmp_path):
    ModelCache().fetch(WANTED, listener)
    stop(hub)
    listener.events.clear()
    ModelCache(tmp_path / "drive").fetch(WANTED, listener)
    assert not listener.events and ModelCache(tmp_path / "drive").find("depth", MODEL)


def test_downloads_go_to_the_chosen_folder(hub, listener, tmp_path):
    ModelCache(tmp_path / "drive").fetch(WANTED, listener)
    assert ModelCache(tmp_path / "drive").find("depth", MODEL)[0].is_relative_to(tmp_path / "drive")
    assert ModelCache().find("depth", MODEL) is None


def test_an_untrusted_certificate_is_named(hub, listener, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    hub.socket = context.wrap_socket(hub.socket, server_side=True)
    monkeypatch.setattr(constants, "ENDPOINT", constants.ENDPOINT.replace("http", "https"))
    with pytest.raises(UserError, match=r"does not trust the certificate.*SSL_CERT_FILE"):
        ModelCache().fetch(WANTED, listener)


def test_no_network(hub, listener):
    stop(hub)
    with pytest.raises(UserError, match=r"cannot be reached.*Check the network"):
        ModelCache().fetch(WANTED, listener)


def test_offline_mode(hub, listener, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="downloads are turned off"):
        ModelCache().fetch(WANTED, listener)


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ((401, "GatedRepo"), "Accept its licence at https://huggingface.co/someone/depth"),
        ((404, "RepoNotFound"), "Check its name"),
        ((403, ""), "HTTP 403"),
        ((500, ""), "Try again later"),
    ],
)
def test_a_refusal_is_explained_before_any_download(hub, listener, refusal, words, monkeypatch):
    hub.refusal = refusal
    monkeypatch.setenv("HF_TOKEN", "hf_notTheRightOne")
    with pytest.raises(UserError, match=words) as caught:
        ModelCache().fetch(WANTED, listener)
    assert not hub.sent and "notTheRightOne" not in str(caught.value)


def test_an_existing_login_opens_a_gated_model_and_is_written_nowhere(hub, listener, tmp_path, caplog):
    hub.refusal = (401, "GatedRepo")
    (tmp_path / "token").write_text(TOKEN)
    ModelCache().fetch(WANTED, listener)
    written = b"".join(file.read_bytes() for file in (tmp_path / "usual").rglob("*") if file.is_file())
    assert WEIGHTS in written and TOKEN not in f"{written}{listener.events}{caplog.text}"


def test_too_little_disk(hub, listener, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(UserError, match="--model-cache"):
        ModelCache().fetch(WANTED, listener)
    assert not hub.sent


def test_a_model_with_only_pickled_weights_is_refused(hub, listener):
    del hub.files["model.safetensors"]
    with pytest.raises(UserError, match="safetensors"):
        ModelCache().fetch(WANTED, listener)
    assert not hub.sent


def test_the_papers_lora_gets_a_name_that_windows_allows(hub, listener):
    lora = Checkpoint(MODEL.repo, file=PRESETS["paper"].checkpoints["panorama_lora"].file)
    hub.files[lora.file], hub.files[lora.file.replace("*", "x")], hub.corrupt = WEIGHTS, b"other", True
    with pytest.raises(UserError, match="damaged"):
        ModelCache().fetch([("panorama_lora", lora)], listener)
    hub.corrupt = False
    ModelCache().fetch([("panorama_lora", lora)], listener)
    assert ModelCache().find("panorama_lora", lora)[0].name == "pano_lora_720_1440_v1.safetensors"
    assert {name for name, _ in hub.sent} == {lora.file}


def test_only_one_copy_of_a_pipeline_is_wanted():
    wanted = [
        "model_index.json",
        "tokenizer_2/spiece.model",
        "text_encoder_2/model-00001-of-00002.safetensors",
        "transformer/diffusion_pytorch_model.safetensors.index.json",
        "vae/diffusion_pytorch_model.safetensors",
    ]
    others = ["flux1-dev.safetensors", "vae/diffusion_pytorch_model.fp16.safetensors", "vae/x.bin", "a/b.py"]
    assert [name for name in wanted + others if is_wanted("panorama", name)] == wanted


def test_a_pipeline_that_lacks_a_shard_is_not_taken_as_cached(tiny_cache, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(shutil.copytree(tiny_cache, tmp_path / "copy")))
    klein = PRESETS["light"].checkpoints["panorama"]
    next(ModelCache().find("panorama", klein)[0].glob("*/*-00002-of-*")).unlink()
    assert ModelCache().find("panorama", klein) is None


def test_only_absent_models_count_as_a_download(tiny_cache, tmp_path, monkeypatch):
    assert usual_cache() == Path(constants.HF_HUB_CACHE)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    photo = PRESETS["photo"]
    assert download_gb(photo) == pytest.approx(1.83) and download_gb(photo, tiny_cache) == 0
    shutil.copytree(tiny_cache / "models--Intel--dpt-large", tmp_path / "models--Intel--dpt-large")
    assert download_gb(photo) == pytest.approx(0.46)

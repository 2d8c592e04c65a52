"""Real scheduler and worker processes on loopback, with stand-ins for the networks."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import dask.config
import pytest
from distributed.comm import tcp
from sketches import done, files, refused, run
from sphericaldreamer.core.cluster import link, version
from sphericaldreamer.core.cluster.connection import read_connection, write_connection
from sphericaldreamer.core.cluster.serving import new_connection
from sphericaldreamer.core.models import catalog
from sphericaldreamer.core.pipeline.job import Job
from sphericaldreamer.core.pipeline.joins.join import Join
from sphericaldreamer.core.storage.manifest import open_world
from stand_ins import COMMAND, PATIENCE, Journal, StandIns, plain_cluster, serving, wait_until
from thumbnails import shrink

WORKERS = 4
TOKEN = "hf_madeUpForThisTest"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    journal = Journal(tmp_path_factory.mktemp("cluster"))
    journal.clear()
    file = journal.folder / "cluster.json"
    with serving(journal, "--out", file, "--port", 0, "--cards", *range(WORKERS)) as process:
        yield SimpleNamespace(file=file, journal=journal, process=process)


@pytest.fixture
def cluster(served, monkeypatch):
    shrink(monkeypatch, coarse=True)
    served.journal.clear()
    return served


def generating(folder, stops, *options):
    prompts = [f"--prompt=meadow {number}" for number in range(stops)]
    return ["generate", "--out", folder, "--quality", "draft", *prompts, *options]


def painting(folder, stops, file):
    return generating(folder, stops, "--until", "panoramas", "--cluster", file)


def port_of(file):
    return int(read_connection(str(file)).address.rpartition(":")[2])


def copy_of(file, path, **changes):
    write_connection(path, replace(read_connection(str(file)), **changes))
    return path


@pytest.fixture(scope="module")
def built(served, tmp_path_factory):
    """Five stops. Each wait below ends only if the work that it waits for goes on meanwhile."""
    journal, folder, sent = served.journal, tmp_path_factory.mktemp("built") / "private name", []
    together = dict.fromkeys(("paint", "depth", "caption", "background", "join"), WORKERS)
    journal.clear(together=together, until={"background": ("lifted", WORKERS)})
    to_frames, publish, render = tcp.to_frames, Job.publish, Join.render

    async def overheard(*arguments, **options):
        sent.extend(map(bytes, frames := await to_frames(*arguments, **options)))
        return frames

    def lifted(*arguments):
        journal.write("lifted")
        publish(*arguments)

    def render_while_filling(join):
        wait_until(lambda: join.part.name == "joins/000" or journal.read("begun", "join"))
        render(join)

    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, coarse=True)
        patch.setenv("HF_TOKEN", TOKEN)
        patch.setattr(tcp, "to_frames", overheard)
        patch.setattr(Job, "publish", lifted)
        patch.setattr(Join, "render", render_while_filling)
        done(*generating(folder, WORKERS + 1, "--cluster", served.file))
    most = {kind: journal.most_at_once(kind) for kind in together}
    return SimpleNamespace(folder=folder, sent=b"".join(sent), most=most, entries=journal.read())


def test_all_workers_paint_survey_and_fill_at_once_and_each_loads_once(built):
    assert set(built.most.values()) == {WORKERS}
    loads = [entry.pid for entry in built.entries if entry.word == "loaded"]
    assert len(loads) == len(set(loads)) <= WORKERS


def test_no_small_network_comes_between_the_fills_of_a_stage(built):
    """It would take the diffusion model off a card."""
    kinds = [entry.kind for entry in built.entries if entry.word == "begun"]
    first = kinds.index("background")
    assert kinds[first : first + 2 * WORKERS + 1] == ["background"] * (WORKERS + 1) + ["join"] * WORKERS


def test_the_world_is_the_one_that_this_computer_makes(built, cluster, tmp_path, monkeypatch):
    def open_models(choice, reporter, *_):
        return StandIns(replace(choice, preset="best"), reporter, cluster.journal)

    monkeypatch.setattr(catalog, "open_models", open_models)
    done(*generating(tmp_path, WORKERS + 1))
    assert files(tmp_path, "spheres", "joins") == files(built.folder, "spheres", "joins")
    here, there = (replace(open_world(each), folder=None, timings={}) for each in (tmp_path, built.folder))
    assert here == there and len(here.finished_parts()) == 2 * WORKERS + 1


def test_prompts_are_sent_but_no_path_and_no_token(built):
    assert b"meadow 3" in built.sent
    for private in (TOKEN, built.folder.name, built.folder.parent.name, str(Path(__file__).parents[3])):
        assert private.encode() not in built.sent


def test_other_commands_use_it_too_and_the_key_is_in_no_world_event_or_log(built, cluster, tmp_path, capsys):
    folder = shutil.copytree(built.folder, tmp_path / "world")
    done("redo", folder, "--sphere", 0, "--until", "panoramas", "--cluster", cluster.file, "--events")
    done("doctor", "--preset", "best", "--cluster", cluster.file, "--events")
    assert len(cluster.journal.read("begun", "paint")) == 2 and not cluster.journal.read("loaded")
    said, key = capsys.readouterr(), read_connection(str(cluster.file)).key.splitlines()[1]
    assert "Trial of preset best" in said.out and said.out.count("On the cluster: Preset best.") == 2
    written = b"".join(files(folder).values())
    assert key not in said.out + said.err + cluster.process.log.read_text()
    assert not any(text.encode() in written for text in (key, cluster.file.name, "tls://"))


def test_the_smallest_card_chooses_the_preset_as_doctor_says(cluster, tmp_path, capsys):
    cluster.journal.clear(cards={"2": 12})
    done("doctor", "--cluster", cluster.file)
    said = capsys.readouterr().out
    assert [said.count(f"Card {number}") for number in range(WORKERS)] == [1] * WORKERS
    assert "light: can run, and is the default" in said and "best: cannot run on" in said
    done(*painting(tmp_path, 1, cluster.file))
    assert open_world(tmp_path).models["panorama"] == "fake panorama of light"


def test_every_port_is_on_loopback_and_speaks_only_to_the_keys_holders(cluster, tmp_path):
    processes = [cluster.process, *cluster.process.children(recursive=True)]
    ports = [one.laddr for each in processes for one in each.net_connections() if one.status == "LISTEN"]
    assert len(ports) == 1 + 2 * WORKERS and {address.ip for address in ports} == {"127.0.0.1"}
    assert cluster.file.stat().st_mode & 0o777 == 0o600

    def answers(address, holder):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if holder:
            (tmp_path / "pair").write_text(holder.certificate + holder.key)
            context.load_cert_chain(tmp_path / "pair")
        with suppress(ssl.SSLError, ConnectionError), context.wrap_socket(socket.socket()) as stream:
            stream.connect(address)
            return bool(stream.recv(1))  # Dask greets first.
        return False

    holders = read_connection(str(cluster.file)), new_connection(), None
    assert {tuple(answers(address, holder) for holder in holders) for address in ports} == {
        (True, False, False)
    }


@contextmanager
def tunnel(port):
    """One forwarded port, as `ssh -L` gives."""

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def forward():
        with suppress(OSError):
            while True:
                ends = entrance.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as entrance:
        threading.Thread(target=forward, daemon=True).start()
        yield entrance.getsockname()[1]
        entrance.shutdown(socket.SHUT_RDWR)


def test_one_forwarded_port_is_enough(cluster, tmp_path, monkeypatch):
    dialled, connect = set(), tcp.BaseTCPConnector.connect
    monkeypatch.setattr(
        tcp.BaseTCPConnector, "connect", lambda self, to, **more: dialled.add(to) or connect(self, to, **more)
    )
    with tunnel(port_of(cluster.file)) as port:
        done(
            *painting(
                tmp_path / "world", 2, copy_of(cluster.file, tmp_path / "c", address=f"localhost:{port}")
            )
        )
    assert dialled == {f"127.0.0.1:{port}"}


def test_a_wrong_key_no_key_or_another_version_is_named_and_nothing_is_made(
    cluster, tmp_path, capsys, monkeypatch
):
    other, port, folder = new_connection(), port_of(cluster.file), tmp_path / "world"
    wrong = copy_of(cluster.file, tmp_path / "wrong.json", key=other.key, certificate=other.certificate)
    refused(capsys, "does not take this key", *painting(folder, 1, wrong))
    refused(capsys, "does not take this key", "serve", "--join", wrong, "--cards", "cpu")
    refused(capsys, "needs a key", *painting(folder, 1, f"tls://localhost:{port}"))
    refused(capsys, "needs a key", *painting(folder, 1, f"localhost:{port}"))
    monkeypatch.setattr(version, "_VERSION", "build 0 with Dask 0")
    refused(capsys, "scheduler runs another version", *painting(folder, 1, cluster.file))
    monkeypatch.setattr(link.Link, "_require_one_version", lambda _: None)  # As for one that joins later.
    refused(capsys, "runs another version: it has build", *painting(folder, 1, cluster.file))
    assert not folder.exists()


def test_an_address_alone_takes_the_certificates_of_dasks_own_configuration(cluster):
    ours = read_connection(str(cluster.file))
    tls = {"ca-file": ours.certificate, "client.cert": ours.certificate, "client.key": ours.key}
    with dask.config.set({f"distributed.comm.tls.{name}": text for name, text in tls.items()}):
        done("doctor", "--cluster", ours.address)


def test_a_scheduler_that_falls_silent_is_given_up(cluster, tmp_path, capsys, monkeypatch):
    """As when a tunnel hangs: no connection is closed."""
    monkeypatch.setattr(link, "PATIENCE", 2.0)
    cluster.journal.clear(until={"paint": ("never", 0)})
    with ThreadPoolExecutor() as thread:
        thread.submit(
            lambda: wait_until(lambda: len(cluster.journal.read("begun")) == 2) and cluster.process.suspend()
        )
        try:
            refused(capsys, "was lost", *painting(tmp_path, 2, cluster.file))
        finally:
            cluster.process.resume()
    assert_cancelled(cluster.journal, "paint", 2)


def test_a_workers_refusal_or_other_weights_are_named(cluster, tmp_path, capsys):
    refused(capsys, ": That model is gated.", *painting(tmp_path, 1, cluster.file), "--preset", "paper")
    worker = next(child for child in cluster.process.children() if child.net_connections())
    cluster.journal.clear(revisions={worker.pid: "@older"})
    refused(capsys, "have different panorama models", *painting(tmp_path, 1, cluster.file))


def test_a_second_scheduler_on_its_port_is_refused_and_its_file_stays(cluster, capsys):
    before = cluster.file.read_bytes()
    options = ("--out", cluster.file, "--port", port_of(cluster.file), "--cards", "cpu")
    refused(capsys, "cannot listen on", "serve", *options)
    assert cluster.file.read_bytes() == before


@pytest.mark.parametrize("kind", ["paint", "depth", "background"])
def test_ctrl_c_stops_the_workers_at_their_next_step(cluster, tmp_path, kind):
    cluster.journal.clear(until={kind: ("never", 0)})

    def press():
        wait_until(lambda: len(cluster.journal.read("begun", kind)) == 2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(press)
        assert run(*generating(tmp_path, 2, "--cluster", cluster.file)) == 130
    assert_cancelled(cluster.journal, kind, 2)


def assert_cancelled(journal, kind, count):
    """Left alone, they would end only with a failure of their own."""
    wait_until(lambda: len(journal.read("ended", kind)) == count)
    assert len(journal.read("begun", kind)) == count and not journal.read("gave up")


def test_blenders_cancel_kills_the_command_and_the_workers_stop(cluster, tmp_path):
    cluster.journal.clear(until={"paint": ("never", 0)})
    words = map(str, painting(tmp_path, 3 * WORKERS, cluster.file))
    with subprocess.Popen([*COMMAND, *words, "--events"], stdout=subprocess.PIPE, text=True) as command:
        assert "step" in (json.loads(line)["event"] for line in command.stdout)
        wait_until(lambda: len(cluster.journal.read("begun", "paint")) == WORKERS)
        command.kill()
    assert_cancelled(cluster.journal, "paint", WORKERS)


def test_the_users_computer_loads_no_torch_and_has_no_weights(cluster, tmp_path, meadow_files):
    script = (
        "import sys, pytest, thumbnails; from sphericaldreamer.core.worker.cli import main; "
        "thumbnails.shrink(pytest.MonkeyPatch(), coarse=True); code = main(sys.argv[1:]); "
        "sys.exit(code or ' '.join({'torch', 'transformers', 'onnxruntime'} & set(sys.modules)) or 0)"
    )
    words = generating(tmp_path / "world", 1, "--spheres", 1, "--cluster", cluster.file)
    empty = {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    tests = Path(__file__).parents[2]
    subprocess.run(
        [sys.executable, "-c", script, *map(str, words)], cwd=tests, env=os.environ | empty, check=True
    )
    assert open_world(tmp_path / "world").complete and not list(tmp_path.glob("hub/**/models--*"))


def test_a_worker_that_dies_costs_its_task_and_comes_back(cluster, tmp_path, capsys):
    cluster.journal.clear(dies={"paint": 1}, together={"paint": WORKERS + 1})
    done(*painting(tmp_path, WORKERS, cluster.file))
    seeds = [entry.seed for entry in cluster.journal.read("begun", "paint")]
    assert sorted(seeds) == sorted([seeds[0], *set(seeds)]) and len(set(seeds)) == WORKERS

    def workers():
        done("doctor", "--cluster", cluster.file)
        return capsys.readouterr().out.count("Card ")

    wait_until(lambda: workers() == WORKERS)


def test_a_lost_scheduler_is_named_and_the_run_resumes_with_the_same_file(tmp_path, capsys, monkeypatch):
    shrink(monkeypatch)
    journal, file, folder = Journal(tmp_path), tmp_path / "cluster.json", tmp_path / "world"
    journal.clear(until={"paint": ("never", 2)})
    with (
        serving(journal, "--out", file, "--port", 0, "--cards", "cpu") as first,
        ThreadPoolExecutor() as thread,
    ):
        children, before = first.children(), file.read_bytes()
        thread.submit(lambda: wait_until(lambda: len(journal.read("begun", "paint")) == 3) and first.kill())
        refused(capsys, "was lost", *painting(folder, 4, file))
        wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))
    with monkeypatch.context() as patch:
        patch.setattr(link, "CONNECTING", 0.2)
        refused(capsys, "No scheduler answers", *painting(folder, 4, file))
    journal.clear()
    with serving(journal, "--out", file, "--port", port_of(file), "--cards", "cpu") as second:
        done(*painting(folder, 4, file))
    assert len(journal.read("begun", "paint")) == 2 and len(list(folder.glob("spheres/*/panorama.png"))) == 4
    assert file.read_bytes() == before
    assert second.returncode == 0 and "Traceback" not in second.log.read_text()


def test_workers_join_a_plain_dask_scheduler_and_end_with_it(tmp_path, capsys, monkeypatch):
    shrink(monkeypatch)
    journal, file, folder = Journal(tmp_path), tmp_path / "cluster.json", tmp_path / "world"
    journal.clear(dies={"paint": 1})
    with ExitStack() as later:
        with dask.config.set({"distributed.scheduler.allowed-failures": 0}), plain_cluster(0) as address:
            with monkeypatch.context() as patch:
                patch.setattr(link, "CONNECTING", 0.5)
                refused(capsys, "has no workers", *painting(folder, 1, address))
            joined = later.enter_context(serving(journal, "--join", address, "--out", file, "--cards", "cpu"))
            refused(capsys, "as happens when memory runs out", *painting(folder, 1, file))
            done(*painting(folder, 1, file))
        assert joined.wait(PATIENCE) == 2 and "was lost" in joined.log.read_text()

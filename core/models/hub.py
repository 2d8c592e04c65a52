"""Checkpoints from the Hugging Face Hub, in its usual cache layout.

huggingface-hub starts a file again after its process has ended, so partial files are kept here.
"""

import hashlib
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from filelock import FileLock
from huggingface_hub import HfApi, constants, errors, get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers  # pyright: ignore[reportPrivateImportUsage]

from ..errors import UserError
from ..protocols import Reporter
from ..storage.atomic import replacing
from .presets import Checkpoint
from .weights import SINGLE_FILE_ROLES, complete_model, expected_form, is_wanted

SPARE_DISK = 500e6  # Bytes left for the world itself.
TIMEOUT = 20  # s
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


@dataclass(frozen=True)
class _File:
    url: str
    target: Path
    size: int
    checksum: str  # SHA-256 for weights. Small files have a git hash, which is not checked.

    @property
    def partial(self) -> Path:
        return self.target.with_name(f"{self.target.name}.incomplete")

    def bytes_left(self) -> int:
        if self.target.is_file():
            return 0
        return self.size - (self.partial.stat().st_size if self.partial.is_file() else 0)


@dataclass(frozen=True)
class _Download:
    checkpoint: Checkpoint
    commit: str
    licence: str
    files: list[_File]

    def bytes_left(self) -> int:
        return sum(file.bytes_left() for file in self.files)


class ModelCache:
    """Downloads go to `folder`; the usual Hugging Face cache is read as well."""

    def __init__(self, folder: Path | None = None) -> None:
        usual = Path(constants.HF_HUB_CACHE)
        self.folder = folder.expanduser() if folder else usual
        self._searched = (self.folder, usual)

    def find(self, role: str, checkpoint: Checkpoint) -> tuple[Path, str] | None:
        """The complete model and its commit, found without the network. A cached copy is never updated."""
        for cache in self._searched:
            repository = _repository(cache, checkpoint)
            main = repository / "refs" / "main"
            for commit in (checkpoint.revision, *([main.read_text().strip()] if main.is_file() else [])):
                snapshot = repository / "snapshots" / commit
                for name in (checkpoint.file or "", _portable(checkpoint.file or "")):
                    if path := complete_model(role, snapshot / name):
                        return path, commit
        return None

    def fetch(self, wanted: Sequence[tuple[str, Checkpoint]], reporter: Reporter) -> None:
        """Access and disk space are checked, and sizes and licences told, before the first byte."""
        absent = {checkpoint: role for role, checkpoint in wanted if not self.find(role, checkpoint)}
        downloads = [self._plan(role, checkpoint) for checkpoint, role in absent.items()]
        if not downloads:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        needed = sum(download.bytes_left() for download in downloads)
        if needed + SPARE_DISK > (free := shutil.disk_usage(self.folder).free):
            raise UserError(
                f"The models need {_gb(needed + SPARE_DISK)} GB, and {self.folder} has {_gb(free)} GB free.",
                "Free some space, or choose a folder on another drive with --model-cache.",
            )
        for download in downloads:
            size, repo = _gb(download.bytes_left()), download.checkpoint.repo
            reporter.emit("note", message=f"To download: {repo}, {size} GB, licence {download.licence}.")
        for download in downloads:
            self._download(download, reporter)

    def _plan(self, role: str, checkpoint: Checkpoint) -> _Download:
        with _explained(checkpoint):
            info = HfApi().model_info(checkpoint.repo, revision=checkpoint.revision, timeout=TIMEOUT)
            commit = str(info.sha)
            listed = [file.rfilename for file in info.siblings or ()]
            names = (
                [checkpoint.file] if checkpoint.file else [name for name in listed if is_wanted(role, name)]
            )
            if not checkpoint.file and not _could_be_whole(role, names):
                raise UserError(
                    f"{checkpoint.repo} is not {expected_form(role)}.",
                    f"Choose another model, or name one file as {checkpoint.repo}/FILE.",
                )
            if not re.fullmatch(r"[0-9a-f]{40}", commit) or any(_leaves_folder(name) for name in names):
                raise UserError(f"The listing of {checkpoint.repo} is not valid.", "Choose another model.")
            snapshot = _repository(self.folder, checkpoint) / "snapshots" / commit
            files = []
            for name in names:
                url = hf_hub_url(checkpoint.repo, name, revision=commit)
                facts = get_hf_file_metadata(url, timeout=TIMEOUT)
                files.append(_File(url, snapshot / _portable(name), facts.size or 0, facts.etag or ""))
        licence = checkpoint.licence or (info.card_data and info.card_data.get("license")) or "not stated"
        # Weights come last, so that a model with all its weights has everything else too.
        files.sort(key=lambda file: file.target.suffix == ".safetensors")
        return _Download(checkpoint, commit, str(licence), files)

    def _download(self, download: _Download, reporter: Reporter) -> None:
        checkpoint = download.checkpoint
        repository = _repository(self.folder, checkpoint)
        total = sum(file.size for file in download.files)

        class Progress:
            """In place of a tqdm bar."""

            def update(self, _: int) -> None:
                done = _gb(total - download.bytes_left())
                reporter.progress(f"Downloading {checkpoint.repo}: {done} of {_gb(total)} GB", 0)

        progress: Any = Progress()
        with FileLock(self.folder / ".locks" / f"{repository.name}.lock"):
            for file in download.files:
                if file.target.is_file():
                    continue
                file.target.parent.mkdir(parents=True, exist_ok=True)
                with file.partial.open("ab") as stream, _explained(checkpoint):
                    http_get(
                        file.url,
                        stream,
                        resume_size=stream.tell(),
                        headers=build_hf_headers(),
                        expected_size=file.size or None,
                        _tqdm_bar=progress,
                    )
                _verify(file, checkpoint)
                file.partial.replace(file.target)
            progress.update(0)
            if checkpoint.revision != download.commit:
                with replacing(repository / "refs" / checkpoint.revision) as scratch:
                    scratch.write_text(download.commit)


def _repository(cache: Path, checkpoint: Checkpoint) -> Path:
    return cache / repo_folder_name(repo_id=checkpoint.repo, repo_type="model")


def _portable(name: str) -> str:
    """The paper's LoRA has a `*` in its name, which Windows forbids."""
    return re.sub(r'[*?"<>|]', "_", name)


def _leaves_folder(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/") or "\\" in name or ":" in name


def _could_be_whole(role: str, names: list[str]) -> bool:
    return len(names) == 1 if role in SINGLE_FILE_ROLES else any(".safetensors" in name for name in names)


def _gb(size: float) -> str:
    return f"{size / 1e9:.2f}"


def _verify(file: _File, checkpoint: Checkpoint) -> None:
    if len(file.checksum) != hashlib.sha256().digest_size * 2:
        return
    with file.partial.open("rb") as stream:
        checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    if checksum != file.checksum:
        file.partial.unlink()
        raise UserError(
            f"{file.target.name} of {checkpoint.repo} was damaged on its way here.",
            "Run this again to download that file anew.",
        )


@contextmanager
def _explained(checkpoint: Checkpoint) -> Iterator[None]:
    """The libraries' own messages are not passed on: they can quote a request's headers, and so the token."""
    repo = checkpoint.repo
    try:
        yield
    except errors.GatedRepoError:
        raise UserError(
            f"{repo} is gated, and this computer has no access to it.",
            f"Accept its licence at https://huggingface.co/{repo} and {_LOG_IN}; or choose another preset.",
        ) from None
    except (
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.RemoteEntryNotFoundError,
        errors.HFValidationError,
    ):
        name = f"{repo}/{checkpoint.file}" if checkpoint.file else repo
        raise UserError(
            f"{name} is not on this computer or on the Hugging Face Hub.",
            f"Check its name. If it is private, {_LOG_IN}.",
        ) from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        raise UserError(
            f"The Hugging Face Hub refused to send {repo} (HTTP {status}).",
            f"Check that this network and your account may download it, and {_LOG_IN}; or give a local copy."
            if status in (401, 403)
            else "Try again later; the download resumes.",
        ) from None
    except errors.OfflineModeIsEnabled:
        raise UserError(
            f"{repo} is not on this computer, and downloads are turned off.",
            "Allow online access in Blender's preferences, or unset HF_HUB_OFFLINE.",
        ) from None
    except (httpx2.HTTPError, errors.FileMetadataError) as error:
        raise UserError(
            f"{repo} was not downloaded: the Hugging Face Hub cannot be reached ({type(error).__name__}).",
            "Check the network and any proxy, then run this again; the download resumes.",
        ) from None

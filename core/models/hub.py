"""Checkpoints from the Hugging Face Hub, in its usual cache."""

import hashlib
import re
import shutil
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hf  # It loads each of its parts when that is first used.
from tqdm import tqdm

from ..errors import UserError
from ..protocols import Reporter
from ..storage.atomic import replacing
from .cached import FILE_SUFFIXES, SINGLE_FILE_ROLES, find_cached, portable, repository
from .presets import Checkpoint
from .weights import expected_form, is_wanted

SPARE_DISK = 500e6  # Bytes left for the world itself.
TIMEOUT = 20  # s
ABANDONED = 60  # s without a byte written, after which a partial file is no running download's.
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


@dataclass(frozen=True)
class _Download:
    checkpoint: Checkpoint
    commit: str
    licence: str
    files: list["hf.DryRunFileInfo"]  # Those that are not here yet.

    @property
    def size(self) -> int:
        return sum(file.file_size or 0 for file in self.files)


class ModelCache:
    """Downloads go to `folder`; the usual Hugging Face cache is read as well."""

    def __init__(self, folder: Path | None = None) -> None:
        from huggingface_hub import constants

        usual = Path(constants.HF_HUB_CACHE)
        self.folder = folder.expanduser() if folder else usual
        self._searched = (self.folder, usual)

    def find(self, role: str, checkpoint: Checkpoint) -> tuple[Path, str] | None:
        """Return the complete model and its commit, found without the network."""
        return find_cached(self._searched, role, checkpoint)

    def fetch(self, wanted: Sequence[tuple[str, Checkpoint]], reporter: Reporter) -> None:
        """Access and disk space are checked, and sizes and licences told, before the first byte."""
        self._tidy([checkpoint for _, checkpoint in wanted])
        absent = {checkpoint: role for role, checkpoint in wanted if not self.find(role, checkpoint)}
        downloads = [self._plan(role, checkpoint) for checkpoint, role in absent.items()]
        if not downloads:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        needed = sum(download.size for download in downloads)
        if needed + SPARE_DISK > (free := shutil.disk_usage(self.folder).free):
            raise UserError(
                f"The models need {_gb(needed + SPARE_DISK)} GB, and {self.folder} has {_gb(free)} GB free.",
                "Free some space, or choose a folder on another drive with --model-cache.",
            )
        for download in downloads:
            size, repo = _gb(download.size), download.checkpoint.repo
            reporter.emit("note", message=f"To download: {repo}, {size} GB, licence {download.licence}.")
        for download in downloads:
            with _explained(download.checkpoint):
                self._download(download, reporter)
                self._verify(download, reporter)

    def _tidy(self, checkpoints: Sequence[Checkpoint]) -> None:
        """Cancel kills the worker, and the library never returns to the gigabytes that it was writing."""
        for checkpoint in checkpoints:
            for file in repository(self.folder, checkpoint).glob("blobs/*.incomplete"):
                with suppress(OSError):
                    if time.time() - file.stat().st_mtime > ABANDONED:
                        file.unlink()

    def _plan(self, role: str, checkpoint: Checkpoint) -> _Download:
        with _explained(checkpoint):
            info = hf.HfApi().model_info(checkpoint.repo, revision=checkpoint.revision, timeout=TIMEOUT)
            commit = str(info.sha)
            listed = [file.rfilename for file in info.siblings or ()]
            names = [name for name in listed if _is_asked_for(role, checkpoint, name)]
            if checkpoint.file and not names:
                raise _unknown(checkpoint)
            if not checkpoint.file and not _could_be_whole(role, names):
                raise UserError(
                    f"{checkpoint.repo} is not {expected_form(role)}.",
                    f"Choose another model, or name one file as {checkpoint.repo}/FILE.",
                )
            if not re.fullmatch(r"[0-9a-f]{40}", commit) or any(_leaves_folder(name) for name in names):
                raise UserError(f"The listing of {checkpoint.repo} is not valid.", "Choose another model.")
            files = self._snapshot(checkpoint, commit, names, dry_run=True)
        licence = checkpoint.licence or (info.card_data and info.card_data.get("license")) or "not stated"
        return _Download(checkpoint, commit, str(licence), [file for file in files if file.will_download])

    def _snapshot(self, checkpoint: Checkpoint, commit: str, names: list[str], dry_run: bool = False) -> Any:
        return hf.snapshot_download(
            checkpoint.repo,
            revision=commit,
            cache_dir=self.folder,
            allow_patterns=[re.sub(r"[*?[]", r"[\g<0>]", name) for name in names],
            tqdm_class=_bar(lambda _: None),
            dry_run=dry_run,
        )

    def _download(self, download: _Download, reporter: Reporter) -> None:
        checkpoint, commit = download.checkpoint, download.commit
        folder = repository(self.folder, checkpoint)
        weights = [file for file in download.files if Path(file.filename).suffix in FILE_SUFFIXES.values()]
        # Weights come last, so that a model with all its weights has everything else too.
        if texts := [file.filename for file in download.files if file not in weights]:
            self._snapshot(checkpoint, commit, texts)
        if checkpoint.revision != commit:
            with replacing(folder / "refs" / checkpoint.revision) as scratch:
                scratch.write_text(commit)
        done = download.size - sum(file.file_size or 0 for file in weights)

        def report(received: int) -> None:
            share = f"{_gb(done + received)} of {_gb(download.size)} GB"
            reporter.progress(f"Downloading {checkpoint.repo}: {share}", 0)

        # One by one in this thread: `snapshot_download` would make Ctrl-C wait for the end of the file.
        for file in sorted(weights, key=lambda file: file.filename):
            name, bar = file.filename, _bar(report)
            if name == portable(name):
                hf.hf_hub_download(
                    checkpoint.repo, name, revision=commit, cache_dir=self.folder, tqdm_class=bar
                )
            else:
                _download_renamed(checkpoint, file, folder / "snapshots" / commit / portable(name), bar)
            done += file.file_size or 0

    def _verify(self, download: _Download, reporter: Reporter) -> None:
        repo = download.checkpoint.repo
        reporter.progress(f"Checking {repo}", 0)
        found = hf.HfApi().verify_repo_checksums(repo, revision=download.commit, cache_dir=self.folder)
        for mismatch in found.mismatches:
            link = found.verified_path / mismatch["path"]
            link.resolve().unlink()
            link.unlink(missing_ok=True)
        if found.mismatches:
            raise _damaged(repo, found.mismatches[0]["path"])


def _download_renamed(checkpoint: Checkpoint, file: "hf.DryRunFileInfo", target: Path, bar: Any) -> None:
    """The library's cache stores a file only under its own name."""
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers  # pyright: ignore[reportPrivateImportUsage]

    url = hf.hf_hub_url(checkpoint.repo, file.filename, revision=file.commit_hash)
    with replacing(target) as scratch, scratch.open("w+b") as stream:
        http_get(url, stream, headers=build_hf_headers(), expected_size=file.file_size, tqdm_class=bar)
        stream.seek(0)
        if hashlib.file_digest(stream, "sha256").hexdigest() != hf.get_hf_file_metadata(url).etag:
            raise _damaged(checkpoint.repo, file.filename)


def _bar(report: Callable[[int], None]) -> Any:
    """Make a tqdm class that draws nothing, and reports the bytes of whichever bar is furthest."""

    class Bar(tqdm):
        furthest = 0

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            Bar.furthest = max(Bar.furthest, int(self.n))
            report(Bar.furthest)

    return Bar


def _is_asked_for(role: str, checkpoint: Checkpoint, name: str) -> bool:
    return name == checkpoint.file if checkpoint.file else is_wanted(role, name)


def _leaves_folder(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/") or "\\" in name or ":" in name


def _could_be_whole(role: str, names: list[str]) -> bool:
    return len(names) == 1 if role in SINGLE_FILE_ROLES else any(".safetensors" in name for name in names)


def _gb(size: float) -> str:
    return f"{size / 1e9:.2f}"


def _damaged(repo: str, name: str) -> UserError:
    return UserError(f"{name} of {repo} was damaged on its way here.", "Run this again to download it anew.")


def _unknown(checkpoint: Checkpoint) -> UserError:
    name = f"{checkpoint.repo}/{checkpoint.file}" if checkpoint.file else checkpoint.repo
    return UserError(
        f"{name} is not on this computer or on the Hugging Face Hub.",
        f"Check its name. If it is private, {_LOG_IN}.",
    )


@contextmanager
def _explained(checkpoint: Checkpoint) -> Iterator[None]:
    """The libraries' own messages are not passed on: they can quote a request's headers, and so the token."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        causes: list[BaseException] = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        if explanation := _explanation(checkpoint, causes):
            raise explanation from None
        raise


def _explanation(checkpoint: Checkpoint, causes: list[BaseException]) -> UserError | None:
    """The library wraps what went wrong in errors of its own, which say only that a file was not found."""
    import httpx2
    from huggingface_hub import errors

    repo = checkpoint.repo

    def among(*kinds: type) -> Any:
        return next((cause for cause in causes if isinstance(cause, kinds)), None)

    if among(errors.GatedRepoError):
        return UserError(
            f"{repo} is gated, and this computer has no access to it.",
            f"Accept its licence at https://huggingface.co/{repo} and {_LOG_IN}; or choose another preset.",
        )
    if among(
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.RemoteEntryNotFoundError,
        errors.HFValidationError,
    ):
        return _unknown(checkpoint)
    if refusal := among(errors.HfHubHTTPError):
        status = refusal.response.status_code
        return UserError(
            f"The Hugging Face Hub refused to send {repo} (HTTP {status}).",
            f"Check that this network and your account may download it, and {_LOG_IN}; or give a local copy."
            if status in (401, 403)
            else "Try again later; finished files are kept.",
        )
    if among(errors.OfflineModeIsEnabled):
        return UserError(
            f"{repo} is not on this computer, and downloads are turned off.",
            "Allow online access in Blender's preferences, or unset HF_HUB_OFFLINE.",
        )
    if among(ssl.SSLCertVerificationError):
        return UserError(
            f"{repo} was not downloaded: this computer does not trust the certificate that it was shown.",
            "Check the date and time. If a company network or a virus scanner inspects connections, add its "
            "certificate to the system's, or name its file in SSL_CERT_FILE.",
        )
    # Xet, which carries large files, raises the last two.
    if fault := among(httpx2.HTTPError, errors.FileMetadataError, ConnectionError, TimeoutError):
        return UserError(
            f"{repo} was not downloaded: the Hugging Face Hub cannot be reached ({type(fault).__name__}).",
            "Check the network and any proxy, then run this again; finished files are kept.",
        )
    return None

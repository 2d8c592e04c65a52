"""A 360° video's sharp frames, a step apart, as JPEG files that say nothing of where or when."""

import mmap
import struct
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.error import FFmpegError
from av.video.frame import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from av.video.stream import VideoStream

from ..errors import UserError
from ..geometry import wrapped
from ..spec import MAX_SPHERES
from ..storage.pictures.colour_spaces import ColourSpace, converted
from ..storage.pictures.copies import write_picture
from ..storage.pictures.reading import TILT_TAGS, WORKING_SIDE, Picture
from ..types import Array
from .closure import likely_kind, without_bars
from .cubes import STATED_CUBE, cube_layout
from .footage import Look, Reason, Reel
from .keyframes import keyframes
from .motion import TRACK_WIDTH
from .photo_sphere import WHOLE_SPHERE, positions_in_picture

MAX_MINUTES = 15  # At a stroll, so long a walk has as many steps as a world has spheres.
LONGEST_INTRO = 30.0  # s of pictures that are no panoramas, after which the rest is not waited for.
FOLLOWING = 0.7  # Of the work. The rest is decoding again, to save the frames that were chosen.
NAMED_SPANS = 6  # That a note lists.
MISSING_END = 0.5  # s by which a whole file's last packet may fall short of its stated length.
CONTAINERS = "mov,matroska,avi,mpegts"  # No playlists, which would name other files and addresses.
UNSPECIFIED = 2  # H.273's code for a matrix that is not stated.
EQUIRECTANGULAR, CUBE_MAP = 0, 1  # FFmpeg's codes for projections.
POSE_BOX = b"\0\0\0\x18prhd"  # How Spherical Video V2's projection header begins.
EYES = {1: (2, 1), 2: (1, 2)}  # Across and down, by FFmpeg's stereo type.
_STITCH = "Stitch it in the camera's own app, and export it as an equirectangular 360° video."
_FLAT = ("a flat video", "Export the whole 360° view as equirectangular, not a reframed one.")
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class _Shape:
    """How the stored pixels are to be shown."""

    size: tuple[int, int]  # Upright, with square pixels.
    quarter_turns: int
    tilt: tuple[float, float]  # The camera's pitch and roll in degrees, as a Photo Sphere states them.
    is_cube: bool  # By its metadata.

    def pixels(self, scaler: VideoReformatter, frame: VideoFrame, size: tuple[int, int], **how: Any) -> Array:
        width, height = size[::-1] if self.quarter_turns % 2 else size
        scaled = scaler.reformat(frame, width, height, **how).to_ndarray()
        return np.ascontiguousarray(np.rot90(scaled, self.quarter_turns))


def _damaged(path: Path, reason: str) -> UserError:
    return UserError(f"{path} is damaged or cut short ({reason}).", "Copy or export it again.")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    options = {"format_whitelist": CONTAINERS}
    try:
        with path.open("rb") as file:
            try:
                container = av.open(file, "r", options=options, metadata_errors="ignore")
            except (FFmpegError, OSError) as error:
                raise UserError(
                    f"{path} is not a video, or it is cut short.",
                    "Give a whole MP4, MOV, MKV, WebM or AVI file. A picture goes with --panorama.",
                ) from error
            with container:
                yield container, _main_stream(path, container)
    except FFmpegError as error:
        raise _damaged(path, error.strerror or "unreadable") from error


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    """Choose the largest, since cameras add previews."""
    streams = [stream for stream in container.streams.video if stream.codec_context and stream.width]
    if not streams:
        raise UserError(f"{path} holds no video that can be decoded.", "Export it as H.264 or H.265.")
    main = max(streams, key=lambda stream: stream.width * stream.height)
    moving = [stream for stream in streams if stream.frames != 1 and stream.average_rate]
    if sum((stream.width, stream.height) == (main.width, main.height) for stream in moving) > 1:
        raise UserError(f"{path} holds a video for each lens.", _STITCH)
    return main


def _require_short(path: Path, seconds: float) -> None:
    if seconds > 60 * MAX_MINUTES:
        raise UserError(
            f"{path} is longer than {MAX_MINUTES} minutes.", "Trim it to the part of the walk that you want."
        )


def _count_frames(path: Path) -> int:
    """Count without decoding, so that a file that is too long or cut short is refused at once."""
    with _opened(path) as (container, stream):
        stated, first = (container.duration or 0) / av.time_base, (container.start_time or 0) / av.time_base
        _require_short(path, stated)
        count, end = 0, 0.0
        for packet in container.demux():
            if packet.is_corrupt:
                raise _damaged(path, f"after {end:.1f} s")
            if packet.size:
                count += packet.stream.index == stream.index
                ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                end = max(end, float(ticks * (packet.time_base or 0)))
                _require_short(path, end - first)
        if not count or end < stated - MISSING_END:
            raise _damaged(path, f"it ends after {end:.1f} of {stated:.1f} s")
        return count


def _tilt(path: Path, stream: VideoStream, pitch: int, roll: int) -> tuple[float, float]:
    """Read 16.16 fixed point. FFmpeg reports V1's initial view in the same fields, and that is no pose."""
    if (pitch or roll) and "mov" in stream.container.format.name:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data.find(POSE_BOX) < 0:
                return 0.0, 0.0
    return pitch / 65536, roll / 65536


def _shape(path: Path, stream: VideoStream, frame: VideoFrame, projection: str) -> _Shape:
    """The spherical and stereo records begin with their kind. In the first, yaw, pitch and roll follow."""
    records = {data.type.name: bytes(data) for data in frame.side_data.values()}
    kind, _, pitch, roll = struct.unpack_from("4i", records.get("SPHERICAL", bytes(16)))
    turns = round(frame.rotation / 90) % 4
    width, height = round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height
    width, height = (height, width) if turns % 2 else (width, height)
    if "SPHERICAL" in records and kind == EQUIRECTANGULAR:
        across, down = EYES.get(struct.unpack_from("i", records.get("STEREO3D", bytes(4)))[0], (1, 1))
        height = width * down // (2 * across)
    elif kind not in (EQUIRECTANGULAR, CUBE_MAP) and projection != "equirect":
        raise UserError(f"{path} says that it is a fisheye, or only part of a sphere.", _STITCH)
    shrink = min(WORKING_SIDE / max(width, height), 1)
    size = (round(width * shrink), round(height * shrink))
    is_cube = kind == CUBE_MAP and projection != "equirect"
    return _Shape(size, turns, _tilt(path, stream, pitch, roll), is_cube)


def _colour(frame: VideoFrame, shape: _Shape) -> Array:
    """Convert to uint8 sRGB. Players take a large video that names no matrix for Rec. 709."""
    how = {"interpolation": _EXACT, "src_colorspace": "ITU709" if frame.colorspace == UNSPECIFIED else None}
    values = shape.pixels(VideoReformatter(), frame, shape.size, format="rgb48le", **how)
    pixels = converted(values, ColourSpace.of_codes(frame.color_primaries, frame.color_trc))
    return Picture.of(pixels).resized(*shape.size)[0]


def _as_shown(grey: Array, shape: _Shape) -> Picture:
    size = (TRACK_WIDTH, max(round(TRACK_WIDTH * shape.size[1] / shape.size[0]), 2))
    return Picture.of(np.dstack([cv2.resize(grey, size, interpolation=cv2.INTER_AREA)] * 3))


def _misfit(path: Path, grey: Array, shape: _Shape) -> tuple[str, str] | None:
    """Return what a frame seems to be and what to do about it, or None for an equirectangular panorama."""
    if cube := cube_layout(grey) or (STATED_CUBE if shape.is_cube else None):
        return cube.name, f"Convert it with `{cube.command(path, shape.size)}`."
    found = likely_kind(_as_shown(grey, shape))
    return _FLAT if found and "ordinary" in found[0] else found


def _not_a_sphere(path: Path, misfits: Counter[tuple[str, str]]) -> UserError:
    kind, cure = misfits.most_common(1)[0][0] if misfits else _FLAT
    return UserError(
        f"{path} is not an equirectangular 360° video: it seems to be {kind}.",
        f"{cure} If it is equirectangular after all, use --projection equirect.",
    )


def _frames(path: Path, projection: str) -> Generator[tuple[VideoFrame, _Shape, float], None, None]:
    """Yield every frame with its second, so that neither the frame rate nor a time lapse matters."""
    with _opened(path) as (container, stream):
        stream.thread_type, shape = "AUTO", None
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        for index, frame in enumerate(container.decode(stream)):
            shape = shape or _shape(path, stream, frame, projection)
            second = index / float(stream.average_rate or 30) if frame.time is None else frame.time - start
            yield frame, shape, max(second, 0)


def _first_eye(scaler: VideoReformatter, frame: VideoFrame, shape: _Shape, projection: str) -> Array:
    """Return uint8 grey, at the size at which frames are judged."""
    width, height = 2 * TRACK_WIDTH, TRACK_WIDTH
    eyes = (2, 1) if shape.size[0] > 2 * shape.size[1] else (1, 2)
    across, down = eyes if projection == "stereo" else (1, 1)
    grey = shape.pixels(scaler, frame, (across * width, down * height), format="gray", interpolation="AREA")
    return grey[:height, :width]


def _watch(path: Path, projection: str, done: Callable[[int], None]) -> tuple[Reel, bool]:
    """Follow the whole video, and refuse it if it is no panorama. Also whether it lies between black bars."""
    reel, scaler, misfits = Reel(judges_closure=projection == "auto"), VideoReformatter(), Counter()
    fits, barred, waited, levelling = False, False, 0.0, None
    for index, (frame, shape, second) in enumerate(_frames(path, projection)):
        done(index)
        grey = _first_eye(scaler, frame, shape, projection)
        look = Look.of(grey, second)
        fits = fits or (projection != "auto" and not shape.is_cube)
        if not fits and not look.is_card:
            if misfit := _misfit(path, grey, shape):
                misfits[misfit] += 1
                waited += second - reel.looks[-1].second if reel.looks else 0
                if shape.is_cube or waited > LONGEST_INTRO:
                    raise _not_a_sphere(path, misfits)
            else:
                shown = _as_shown(grey, shape)
                fits, barred = True, without_bars(shown).size != shown.size
        if any(shape.tilt):
            height, width = grey.shape
            across, down = levelling = levelling or positions_in_picture(WHOLE_SPHERE, shape.tilt, width)
            grey = wrapped.remap(grey, across * width - 0.5, down * height - 0.5)
        reel.add(look, grey)
    if misfits and not fits:
        raise _not_a_sphere(path, misfits)
    return reel, barred


def _left_out(path: Path, reel: Reel, reasons: Array) -> list[str]:
    spans = reel.spans(reasons)
    listed = "; ".join(f"{start:.1f} to {end:.1f} s, {what}" for start, end, what in spans[:NAMED_SPANS])
    more = f"; and {len(spans) - NAMED_SPANS} more" * (len(spans) > NAMED_SPANS)
    return [f"Left out of {path.name}: {listed}{more}."] if spans else []


def _require_walk(path: Path, seconds: list[float], reasons: Array) -> None:
    if len(seconds) > MAX_SPHERES:
        raise UserError(
            f"The walk in {path} has more than {MAX_SPHERES} steps.",
            f"Trim it to its first {seconds[MAX_SPHERES]:.0f} seconds, or to another part.",
        )
    if len(seconds) < 2 and np.sum(reasons == Reason.FLAT) > np.sum(reasons == Reason.NONE):
        raise _not_a_sphere(path, Counter())
    if not seconds:
        raise UserError(
            f"{path} is too dark, blank or blurred to follow, or shows only titles.",
            "Film a place with more detail.",
        )
    if len(seconds) == 1:
        raise UserError(
            f"The camera stays in one spot throughout {path}.",
            "Film a walk of some steps. For one spot, save a frame and give it with --panorama.",
        )


def save_keyframes(
    path: Path, folder: Path, projection: str, progress: Callable[[float], None]
) -> tuple[list[tuple[Path, float]], list[str]]:
    """Return each frame's file in `folder` with its second in the video, and notes for the user.

    A fade is known only once it is over, and frames are too large to hold, so the video is decoded twice.
    """
    count, saved = _count_frames(path), []
    reel, barred = _watch(path, projection, lambda done: progress(FOLLOWING * min(done / count, 1)))
    chosen, reasons = keyframes(reel)
    _require_walk(path, [reel.looks[index].second for index in chosen], reasons)
    with closing(_frames(path, projection)) as frames:
        for index, (frame, shape, second) in zip(range(chosen[-1] + 1), frames, strict=False):
            progress(FOLLOWING + (1 - FOLLOWING) * index / chosen[-1])
            if index == chosen[len(saved)]:
                file = folder / f"{len(saved)}.jpg"
                width, height = shape.size
                if projection == "auto" and not barred:  # So that no single frame is doubted for its shape.
                    shape = replace(shape, size=(width, width // 2))
                bar = (height - width // 2) // 2 * barred
                colour = _colour(frame, shape)[bar : shape.size[1] - bar]
                tags = dict(zip(TILT_TAGS, shape.tilt, strict=True)) if any(shape.tilt) else {}
                write_picture(replace(Picture.of(colour), numbers=tags), file)
                saved.append((file, second))
    return saved, _left_out(path, reel, reasons)

"""A 360° video's sharp frames, a step apart, as JPEG files that say nothing of where or when."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.error import FFmpegError
from av.video.frame import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from ..errors import UserError
from ..spec import MAX_SPHERES
from ..storage.pictures.colour_spaces import ColourSpace, converted
from ..storage.pictures.reading import WORKING_SIDE, Picture
from ..types import Array
from .closure import likely_kind
from .keyframes import keyframes
from .motion import LEAST_CORNERS, TRACK_WIDTH, Glimpse

MAX_MINUTES = 15  # At a stroll, so long a walk has as many steps as a world has spheres.
JPEG_QUALITY = 95
MISSING_END = 0.5  # s by which a whole file's last packet may fall short of its stated length.
CONTAINERS = "mov,matroska,avi,mpegts"  # No playlists, which would name other files and addresses.
UNSPECIFIED = 2  # H.273's code for a matrix that is not stated.
EYES = {1: (2, 1), 2: (1, 2)}  # Across and down, by FFmpeg's stereo type.
_STITCH = "Stitch it in the camera's own app, and export it as an equirectangular 360° video."
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class _Shape:
    """How the stored pixels are to be shown."""

    size: tuple[int, int]  # Upright, with square pixels.
    quarter_turns: int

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
    """The largest: cameras add previews."""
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
    """Without decoding, so that a file that is too long or cut short is refused before the long work."""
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


def _shape(path: Path, stream: VideoStream, frame: VideoFrame, projection: str) -> _Shape:
    """The spherical and stereo records begin with their kind; 0 is a whole equirectangular picture."""
    kinds = {
        data.type.name: int.from_bytes(bytes(data)[:4], sys.byteorder) for data in frame.side_data.values()
    }
    turns = round(frame.rotation / 90) % 4
    width, height = round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height
    width, height = (height, width) if turns % 2 else (width, height)
    if kinds.get("SPHERICAL") == 0:
        across, down = EYES.get(kinds.get("STEREO3D", 0), (1, 1))
        height = width * down // (2 * across)
    elif "SPHERICAL" in kinds and projection != "equirect":
        raise UserError(f"{path} says that it is a cube map, a fisheye or only part of a sphere.", _STITCH)
    shrink = min(WORKING_SIDE / max(width, height), 1)
    return _Shape((round(width * shrink), round(height * shrink)), turns)


def _colour(frame: VideoFrame, shape: _Shape) -> Array:
    """uint8 sRGB. Players take a large video that names no matrix for Rec. 709."""
    how = {"src_colorspace": "ITU709"} if frame.colorspace == UNSPECIFIED else {}
    values = shape.pixels(
        VideoReformatter(), frame, shape.size, format="rgb48le", interpolation=_EXACT, **how
    )
    pixels = converted(values, ColourSpace.of_codes(frame.color_primaries, frame.color_trc))
    return Picture.of(pixels).resized(*shape.size)[0]


def _require_sphere(path: Path, colour: Array) -> None:
    if found := likely_kind(Picture.of(colour)):
        kind, cure = found
        if "ordinary" in kind:
            kind, cure = "a flat video", "Export the whole 360° view as equirectangular, not a reframed one."
        raise UserError(
            f"{path} is not an equirectangular 360° video: it seems to be {kind}.",
            f"{cure} If it is equirectangular after all, use --projection equirect.",
        )


def save_keyframes(
    path: Path, folder: Path, projection: str, progress: Callable[[float], None]
) -> list[tuple[Path, float]]:
    """Each frame's file in `folder`, and its second in the video."""
    count, saved = _count_frames(path), []
    with _opened(path) as (container, stream):
        stream.thread_type = "AUTO"
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        glimpses = _glimpses(path, container, stream, projection, lambda done: progress(min(done / count, 1)))
        for frame, shape in keyframes(glimpses):
            if len(saved) == MAX_SPHERES:
                raise UserError(
                    f"The walk in {path} has more than {MAX_SPHERES} steps.",
                    f"Trim it to its first {(frame.time or 0) - start:.0f} seconds, or to another part.",
                )
            file = folder / f"{len(saved)}.jpg"
            Image.fromarray(_colour(frame, shape)).save(file, quality=JPEG_QUALITY, subsampling=0)
            saved.append((file, max((frame.time or 0) - start, 0)))
    if not saved:
        raise UserError(f"{path} is too dark, blank or blurred to follow.", "Film a place with more detail.")
    if len(saved) == 1:
        raise UserError(
            f"The camera stays in one spot throughout {path}.",
            "Film a walk of some steps. For one spot, save a frame and give it with --panorama.",
        )
    return saved


def _glimpses(
    path: Path, container: InputContainer, stream: VideoStream, projection: str, done: Callable[[int], None]
) -> Iterator[tuple[tuple[VideoFrame, _Shape], Glimpse]]:
    """Of every frame, so that neither the frame rate nor a time lapse matters."""
    scaler, shape, checked = VideoReformatter(), None, projection != "auto"
    for index, frame in enumerate(container.decode(stream)):
        done(index)
        shape = shape or _shape(path, stream, frame, projection)
        width, height = 2 * TRACK_WIDTH, TRACK_WIDTH
        across, down = (
            (1, 1) if projection != "stereo" else (2, 1) if shape.size[0] > 2 * shape.size[1] else (1, 2)
        )
        grey = shape.pixels(
            scaler, frame, (across * width, down * height), format="gray", interpolation="AREA"
        )
        glimpse = Glimpse.of(grey[:height, :width])
        if not checked and len(glimpse.corners) >= LEAST_CORNERS:  # A video may fade in.
            _require_sphere(path, _colour(frame, shape))
            checked = True
        yield (frame, shape), glimpse

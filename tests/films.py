"""360° videos of a patterned yard, saved in the ways that cameras and editors save them."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.geometry.projection import panorama_rays

WIDTH = 768
EYE = 1.7
YARD = np.array([[-6, -5, 0], [14, 7, 9]], np.float32)
TEXEL = 0.04  # m
SPHERICAL = bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + (
    b'<rdf:SphericalVideo xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
    b"<GSpherical:Spherical>true</GSpherical:Spherical><GSpherical:Stitched>true</GSpherical:Stitched>"
    b"<GSpherical:StitchingSoftware>x</GSpherical:StitchingSoftware>"
    b"<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType></rdf:SphericalVideo>"
)


@cache
def _pattern():
    random = np.random.default_rng(0)
    scales = [cv2.resize(random.normal(size=(side, side, 3)), (1024, 1024)) for side in (16, 64, 160)]
    return np.clip((130, 120, 100) + 28 * sum(scales), 0, 255).astype(np.uint8)


def yard_points(x, y=0.0, yaw=0.0, pitch=0.0):
    """(H, W, 3) metres: what each pixel shows."""
    turn = Rotation.from_euler("ZY", [yaw, pitch], degrees=True).as_matrix().astype(np.float32)
    rays, eye = turn @ panorama_rays(WIDTH).reshape(-1, 3).T, np.float32([[x], [y], [EYE]])
    reach = np.abs(np.where(rays > 0, YARD[1, :, None] - eye, YARD[0, :, None] - eye) / (rays + 1e-12))
    return (eye + rays * reach.min(axis=0)).T.reshape(-1, WIDTH, 3)


@cache
def seen_from(*pose):
    x, y, z = np.moveaxis(yard_points(*pose) / TEXEL, -1, 0)
    return cv2.remap(_pattern(), x + z, y - z, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def stroll(metres, stride=0.25):
    return [seen_from(float(x)) for x in np.arange(0, metres + stride / 2, stride)]


def film(path, frames, codec="libx264", pixels="yuv420p", full=False, matrix=1, times=None, **extras):
    """`matrix`, `primaries` and `transfer` are H.273's codes; `times` are seconds."""
    options = {"movflags": "faststart"} if extras.get("faststart") else {}
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update(extras.get("metadata", {}))
        streams = [container.add_stream(codec, 30) for _ in range(extras.get("lenses", 1))]
        for stream in streams:
            context = stream.codec_context
            context.height, context.width = frames[0].shape[:2]
            context.pix_fmt, context.time_base, context.colorspace = pixels, Fraction(1, 300), matrix
            context.color_range = 1 + full
            context.color_primaries, context.color_trc = extras.get("primaries", 2), extras.get("transfer", 2)
            context.options = {"crf": "14", "preset": "ultrafast", "x265-params": "log-level=none"}
            if "rotation" in extras:
                stream.set_display_rotation(extras["rotation"])
        for index, colour in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(colour), "rgb24").reformat(
                format=pixels,
                dst_colorspace={6: "ITU601", 9: "BT2020"}.get(matrix, "ITU709"),
                dst_color_range=1 + full,
            )
            frame.pts, frame.time_base = round(300 * times[index]) if times else 10 * index, Fraction(1, 300)
            for stream in streams:
                container.mux(stream.encode(frame))
        for stream in streams:
            container.mux(stream.encode())
    return path


def mark_spherical(path):
    """Put Spherical Video's box at the end of an MP4's one track."""
    data, box = bytearray(path.read_bytes()), (8 + len(SPHERICAL)).to_bytes(4) + b"uuid" + SPHERICAL
    for name in (b"moov", b"trak"):
        start = data.rindex(name) - 4
        size = int.from_bytes(data[start : start + 4])
        data[start : start + 4] = (size + len(box)).to_bytes(4)
    data[start + size : start + size] = box
    path.write_bytes(data)
    return path

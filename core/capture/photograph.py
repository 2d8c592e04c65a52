"""Stereo and merging see a placed photograph with all that is known about its shape."""

from dataclasses import dataclass

from ..types import Array


@dataclass(frozen=True)
class Photograph:
    """Its panoramas have one size, and are in a level frame in which photographs differ only by position."""

    position: Array  # (3,) float32, m
    colour: Array  # (H, 2H, 3) uint8 sRGB
    depth: Array  # (H, 2H) float32, metres along the ray; 400 in the sky
    trust: Array  # From 0 to 1: how far matches vouch for the depth.
    sky: Array  # (H, 2H) bool
    painted: Array  # (H, 2H) bool, where the rig or people were painted out.

"""A world's points as one GLB or PLY file."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from ..geometry.colour import to_linear
from ..protocols import Reporter
from ..storage.objects.directed import directed_points
from ..storage.ply import POINT, point_records, write_ply
from ..types import Array, PointCloud
from .gltf import require_fit, writing_glb
from .request import Export, node_name
from .transform import moved

GLB_POINT_BYTES = 20


def export_points(export: Export, reporter: Reporter) -> int:
    """Write the file, and return the number of points."""
    if export.require_suffix("points", ".glb", ".ply") == ".ply":
        pieces = (
            point_records(cloud) for _, cloud in _clouds(export, export.placement(export.up or "z"), reporter)
        )
        return write_ply(export.path, POINT, pieces)
    available = int(export.sizes().sum())
    require_fit(min(export.budget or available, available) * GLB_POINT_BYTES)
    count = 0
    with writing_glb(export.path) as glb:
        material = glb.material("points", {})
        for part, cloud in _clouds(export, export.placement("y"), reporter):
            colours = np.full((len(cloud), 4), 0xFFFF, np.uint16)  # Eight linear bits would band the shadows.
            colours[:, :3] = np.rint(to_linear(cloud.colours) * 0xFFFF)
            points = glb.primitive(material, None, POSITION=cloud.positions, COLOR_0=colours)
            glb.mesh_node(node_name(part), [points])
            count += len(cloud)
    return count


def _clouds(export: Export, matrix: Array, reporter: Reporter) -> Iterator[tuple[str, PointCloud]]:
    for part, share in export.shares(export.budget or 0, reporter):
        cloud = directed_points(export.world, part, export.staging)
        if export.budget and len(cloud) > share:
            cloud = _thinned(cloud, share)
        radii = cloud.radii * np.float32(export.scale)
        if len(cloud):
            yield part, PointCloud(moved(cloud.positions, matrix), cloud.colours, radii, cloud.layers)


def _thinned(cloud: PointCloud, count: int) -> PointCloud:
    """Even steps through a k-d tree's order leave no clumps or stripes. The rest grow to cover as much."""
    order = KDTree(cloud.positions, leafsize=4, compact_nodes=False).indices
    kept = cloud.select(order[np.arange(count, dtype=np.int64) * len(cloud) // count])
    growth = np.float32(np.sqrt(len(cloud) / count))
    return PointCloud(kept.positions, kept.colours, kept.radii * growth, kept.layers)

"""Every number that shapes a stroke."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RepaintOptions:
    """The settings of a stroke. Shares of a lasso are of its half width."""

    version: int = 1  # Raise it when the code gives another result.
    side: int = 192  # Pixels across the picture in which a lasso is looked through.
    margin: float = 0.2  # Of the lasso: what that picture shows round it.
    feather: float = 0.08  # Of the lasso: the band outside it in which a stroke fades.
    widest: float = 70.0  # Degrees from a lasso's middle to its line.
    narrowest: float = 0.2
    searched: int = 8  # Parts in which a new stroke looks for what was circled.
    reach: float = 30.0  # m along its ray, by which those are chosen.
    slack: float = 0.05  # Share of the distance by which a surface may lie behind what is seen of it.
    thickness: float = 0.3  # m by which a thing may lie behind what is seen, and count as seen.
    enclosed: float = 0.6  # The share of a thing that is in the lasso, from which it goes whole.
    seen: float = 0.25  # The share of it that must be seen.
    behind: float = 1.5  # Times as far as the lasso's core, from which a thing is only its background.
    meant: float = 0.4  # The share of the lasso's core from which things are what was meant, and not land.
    upright: float = 0.05  # The pull of the land above and below a lasso, against that beside it.
    shadow: float = 1.0  # m round the foot of an erased thing in which the land is composed again.
    moved_away: float = 1.2  # Times as far or as near as at first, from which a stroke has lost its subject.
    level: float = 0.7  # The upward part of a normal, from which land is ground.
    bank: float = 0.5  # Of the radius of flattened ground: the slope at its edge.
    flat: float = 0.3  # Of its width: the height of land that is composed from above.
    standoff: float = 2.0  # m from which composed ground is as fine as the photographs.
    context: float = 3.0  # Times as wide as what is composed: the picture from which its pieces come.
    cells: int = 96  # Across that picture, at which pieces are compared.
    finest: int = 12  # Pixels across a cell, at most.
    shifts: int = 500  # Places from which a piece may come.
    pieces: int = 8  # Of those, the most that are used.
    coherence: float = 2.5  # Cells over which one piece has to fit.
    guessed: float = 0.1  # The weight of the smooth guess in a hole, against what is known round it.
    chance: float = 0.2  # The share by which a seed may make a piece seem worse.
    most_tint: float = 0.5  # In log level. A greater step at the border is another thing, not other light.
    # The costs are in levels of colour.
    hue_cost: float = 2.0  # For each level by which a channel differs from grey.
    rough_cost: float = 4.0  # For each level of fine contrast.
    depth_cost: float = 100.0  # For each unit of log distance.
    seam_cost: float = 10.0  # Of a seam between two pieces.
    neighbours: int = 3  # The parts nearest to a stroke, from which it is composed.
    coarseness: float = 2.0  # Times as far apart as on the path, that points may look from a stroke's eye.
    touched: int = 512  # Pixels round a panorama. Balls as fine as those cover what a stroke has changed.


OPTIONS = RepaintOptions()

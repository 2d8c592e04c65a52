import numpy as np
import pytest
from fakes import meadow
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.patch_fill import fill_with_patches


def texture(colour):
    return (colour - wrapped.blur(colour, 4))[..., 1]


@pytest.mark.parametrize("columns", [np.arange(300, 420), np.arange(-60, 60)], ids=["middle", "seam"])
def test_a_hole_gets_the_colour_and_texture_of_its_surroundings(columns):
    colour = meadow(posts=())[0]
    hole = np.zeros(colour.shape[:2], bool)
    hole[300:400, columns] = True
    filled = fill_with_patches(np.where(hole[..., None], np.uint8(255), colour), hole, seed=0)
    assert (filled[~hole] == colour[~hole]).all()
    around = wrapped.dilate(hole, 8) & ~hole
    assert np.abs(filled[hole].mean(axis=0) - colour[around].mean(axis=0)).max() < 10
    assert texture(filled)[hole].std() == pytest.approx(texture(colour)[hole].std(), rel=0.2)


def test_a_missing_pole_is_filled_from_the_rows_beside_it():
    colour = meadow(posts=())[0]
    hole = np.zeros(colour.shape[:2], bool)
    hole[-80:] = True
    filled = fill_with_patches(colour * ~hole[..., None], hole, seed=0)
    assert np.abs(filled[hole].mean(axis=0) - colour[-120:-80].mean(axis=(0, 1))).max() < 12
    assert texture(filled)[-75:-40].std() > 0.4 * texture(colour)[-75:-40].std()


def test_a_seed_repeats_and_another_differs():
    colour, _, posts = meadow()
    first, again, other = (fill_with_patches(colour, posts, seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()

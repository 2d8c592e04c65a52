import numpy as np
import pytest
from scipy.sparse.linalg import spsolve
from sphericaldreamer.core.fusion.blending import blend_depth, neighbour_laplacian
from sphericaldreamer.core.geometry import laplace, wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays


def test_the_solver_reaches_the_energy_of_a_direct_solve_and_keeps_the_boundary():
    rng = np.random.default_rng(0)
    points = rng.random((4000, 3)) * (1, 1, 0.05)
    free = np.abs(points[:, 0] - 0.5) < 0.45
    targets = np.sin(7 * points)
    operator = neighbour_laplacian(points, np.empty((0, 2), int))
    direct = targets.copy()
    direct[free] = spsolve(operator[free][:, free].tocsc(), -operator[free][:, ~free] @ targets[~free])

    ours = laplace.solve(operator, targets, free)

    def energy(field):
        return np.trace(field.T @ (operator @ field))

    assert (ours[~free] == targets[~free]).all()
    assert energy(ours) == pytest.approx(energy(direct), rel=1e-6)
    assert energy(ours) < 0.8 * energy(targets)


def test_edges_weigh_inversely_to_their_length():
    operator = neighbour_laplacian(np.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]]), np.array([[0, 1]]))
    assert np.allclose(operator.toarray()[0], [1.2, -1, -0.2])


@pytest.fixture(scope="module")
def case():
    """A ring through both poles and across the seam, with an estimate that is off by a drifting factor."""
    rays = panorama_rays(1024)
    true = 5 + 2 * rays[..., 0] + 0.4 * np.sin(14 * rays[..., 1]) * np.cos(9 * rays[..., 2])
    known = np.abs(rays[..., 1]) > 0.25
    return true, true * (1.6 + 0.3 * rays[..., 2] + 0.3 * rays[..., 1]), known


def test_the_boundary_is_exact_and_seamless(case):
    true, estimated, known = case
    blended = blend_depth(np.where(known, true, 0), estimated, known)
    assert (blended[known] == true[known]).all()
    own_steps = np.abs(np.diff(np.log(true), axis=1))
    assert np.abs(blended / true - 1)[~known & wrapped.dilate(known, 1)].max() < own_steps.max() / 4


def test_the_papers_own_solve_is_selectable_and_no_more_exact(case):
    true, estimated, known = (wrapped.resize(each, 256) for each in case)
    ours, direct, naive = (
        blend_depth(true * known, estimated, known, name) for name in ("harmonic", "direct", "naive")
    )
    assert (direct[known] == true[known]).all()
    assert np.abs(ours - true).mean() <= np.abs(direct - true).mean() < 0.2 * np.abs(naive - true).mean()


def test_harmonic_blending_beats_both_baselines(case):
    true, estimated, known = case
    harmonic, naive, interpolation = (
        np.abs(blend_depth(true * known, estimated, known, method) - true)[~known].mean()
        for method in ("harmonic", "naive", "interpolation")
    )
    assert 4 * harmonic < interpolation < naive

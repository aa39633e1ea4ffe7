import numpy as np
import pytest

from edgeaad.separation.nmf import Nmf


def textbook(v, w, h, s, delta, mu, beta, n_iterations):
    """Cantisani's updates in float64, frequency first; the first half of `h` is attended."""
    attended = (np.arange(len(h)) < len(h) // 2)[:, None]

    def renormalised(w, h):
        lengths = np.linalg.norm(h, axis=1)
        return w * lengths, h / lengths[:, None]

    w, h = renormalised(w, h)
    for _ in range(n_iterations):
        p = h @ s.T @ s
        numerator = w.T @ (v / (w @ h)) + delta * p * attended
        w, h = renormalised(w, h * numerator / (w.sum(0)[:, None] + mu + delta * p * ~attended))
        w = w * (v / (w @ h) @ h.T) / (h.sum(1) + beta)
    return w, h


def problem(n_frames, n_bins, n_components):
    rng = np.random.default_rng(n_frames)
    shapes = (n_bins, n_frames), (n_bins, n_components), (n_components, n_frames), (3, n_frames)
    v, w, h, s = (rng.uniform(0.01, 1, shape) for shape in shapes)
    return v, w, h, s / np.linalg.norm(s, axis=1, keepdims=True)


def test_one_iteration_gives_the_authors_numbers(isa):
    v = np.array([[1, 2, 3, 4], [4, 3, 2, 1], [2, 2, 1, 3]])
    w, h = np.array([[1, 0.5], [0.5, 1], [1, 1]]), np.array([[1, 1, 2, 2], [2, 1, 1, 1]])
    nmf = Nmf(v.T, h.T, w.T, h_sparsity=0.1, w_sparsity=0.1, isa=isa)
    nmf.step(np.float32([[0], [1], [2], [3]]) / np.float32(14**0.5), 1, 2)
    w = [[3.982758, 1.146879], [1.753054, 3.390671], [2.353845, 1.755124]]
    h = [[0.216886, 0.384933, 0.517796, 0.732581], [0.752710, 0.523092, 0.263676, 0.300462]]
    np.testing.assert_allclose(nmf.w.T, w, atol=2e-6)
    np.testing.assert_allclose(nmf.h.T, h, atol=2e-6)


@pytest.mark.parametrize("shape", [(1, 1, 2), (65, 33, 18), (128, 64, 16), (903, 70, 6)])
@pytest.mark.parametrize("delta", [0, 20])
def test_any_shape_follows_the_textbook(isa, shape, delta):
    v, w, h, s = problem(*shape)
    nmf = Nmf(v.T, h.T, w.T, h_sparsity=0.5, w_sparsity=0.2, isa=isa)
    for _ in range(5):
        nmf.step(np.float32(s.T), len(h) // 2, delta)
    for found, expected in zip(
        (nmf.w, nmf.h), textbook(v, w, h, s, delta, 0.5, 0.2, 5), strict=True
    ):
        np.testing.assert_allclose(found.T, expected, rtol=1e-4, atol=1e-8)


def test_no_contrast_is_plain_sparse_nmf_on_any_number_of_threads():
    v, w, h, s = problem(900, 40, 8)
    plain, contrasted = (Nmf(v.T, h.T, w.T, h_sparsity=1, threads=n) for n in (1, 3))
    for _ in range(5):
        plain.step()
        contrasted.step(np.float32(s.T), 4, 0)
    np.testing.assert_array_equal(plain.w, contrasted.w)
    np.testing.assert_array_equal(plain.h, contrasted.h)


def test_zeros_stay_finite():
    nmf = Nmf(np.zeros((70, 40)), np.zeros((70, 4)), np.zeros((4, 40)))
    for _ in range(20):
        nmf.step()
    assert np.isfinite(nmf.h).all()
    assert (nmf.h @ nmf.w < 1e-6).all()

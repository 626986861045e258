"""Bounded trust-region steps, for many quadratic models at once."""

import numpy as np

from ratecraft.arrays import Floats


def bounded_steps(
    points: Floats, gradient: Floats, curvature: Floats, radii: Floats
) -> tuple[Floats, Floats]:
    """For each model and each of its radii, a step that stays in the unit box, and its length.

    The scaling is Coleman and Li's: a coordinate slows as it nears the face that it heads for.
    Steps are (models, radii, size). Lengths, like radii, are in the scaled coordinates.
    """
    scale = np.sqrt(np.where(gradient > 0, points, 1 - points))
    scaled = curvature * scale[:, None] * scale[:, :, None]
    np.einsum("mii->mi", scaled)[...] += np.abs(gradient)
    eigenvalues, axes = np.linalg.eigh(scaled)
    slopes = (scale * gradient)[:, None] @ axes
    along_axes = _within_spheres(slopes, eigenvalues[:, None], radii)
    steps = np.clip(scale[:, None] * (along_axes @ axes.mT), -points[:, None], 1 - points[:, None])
    return steps, np.linalg.norm(along_axes, axis=2)


def _within_spheres(slopes: Floats, eigenvalues: Floats, radii: Floats) -> Floats:
    """Minimises diagonal models, by Newton's method on the secular equation from below."""
    radii = radii[..., None]
    size = np.abs(slopes).max(axis=2, keepdims=True) + 1e-300
    slopes, eigenvalues = slopes / size, eigenvalues / size
    shifted = eigenvalues - np.minimum(eigenvalues[..., :1], 0) + 1e-100
    damping = np.maximum((np.abs(slopes) / radii - shifted).max(axis=2, keepdims=True), 0)
    for _ in range(4):
        inverse = 1 / (shifted + damping)
        squares = (slopes * inverse) ** 2
        total = squares.sum(axis=2, keepdims=True)
        rate = (squares * inverse).sum(axis=2, keepdims=True) + 1e-300
        damping = damping + np.maximum(np.sqrt(total) / radii - 1, 0) * total / rate
    steps: Floats = -slopes / (shifted + damping)
    return steps


def secant_update(correction: Floats, step: Floats, missing: Floats) -> Floats:
    """Makes `correction @ step` the change of gradient that Gauss–Newton missed, by SR1."""
    residual = missing - np.matvec(correction, step)
    along = np.vecdot(residual, step)
    safe = along**2 > 1e-8 * np.vecdot(residual, residual) * np.vecdot(step, step)
    weighted = residual * (1 / np.where(safe, along, np.inf))[:, None]
    updated: Floats = correction + weighted[:, None] * residual[:, :, None]
    return np.where(np.isfinite(updated).all(axis=(1, 2), keepdims=True), updated, 0)

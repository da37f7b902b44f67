"""The iteration that all the fitters share."""

from itertools import islice

import numpy as np
import pytest

from cittert._base.gauss_newton import Trial, damping, descend


@pytest.mark.parametrize("least", [0, 1e-9, 1])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_damping_brings_a_long_step_to_the_edge(least, scale):
    matrix, vector = scale * np.diag([least, 3, 1e4]), scale * np.array([2, 50, 1])
    step = np.linalg.solve(matrix + damping(matrix, vector) * np.eye(3), vector)
    assert np.linalg.norm(step) == pytest.approx(1, abs=0.011)
    assert damping(scale * np.eye(3), vector / 100) == 0


def test_rosenbrocks_valley_with_a_part_that_is_invalid():
    def residuals(x, y):
        return np.array([10 * (y - x**2), 1 - x])

    def attempt(radius):
        now, jacobian = residuals(*point), radius * np.array([[20 * point[0], -10], [1, 0]])
        matrix, vector = jacobian.T @ jacobian, jacobian.T @ now
        step = np.linalg.solve(matrix + damping(matrix, vector) * np.eye(2), vector)
        end = point + radius * step
        fall = now @ now - np.sum(residuals(*end) ** 2) if end[1] > -0.1 else -np.inf
        predicted = 2 * vector @ step - step @ matrix @ step
        return Trial(radius * np.linalg.norm(step), predicted, fall, end) if predicted > 1e-20 else None

    point = np.array([-1.2, 1.0])
    for point in islice(descend(attempt), 40):
        assert point[1] > -0.1
    assert point == pytest.approx([1, 1], abs=1e-9)

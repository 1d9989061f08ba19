import numpy as np
import pytest

from app.timing.layers import backward, forward, new_stack


def test_gradients_match_small_changes():
    random = np.random.default_rng(0)
    stack = [kernel.astype(float) for kernel in new_stack([3, 4, 2], [3, 5], random)]
    x, slope = random.normal(size=(3, 2, 9)), random.normal(size=(2, 2, 9))
    gradients = backward(stack, forward(stack, x), slope)
    changes = [1e-6 * random.normal(size=kernel.shape) for kernel in stack]
    moved = [kernel + change for kernel, change in zip(stack, changes, strict=True)]
    actual = ((forward(moved, x)[-1] - forward(stack, x)[-1]) * slope).sum()
    predicted = sum((g * change).sum() for g, change in zip(gradients, changes, strict=True))
    assert predicted == pytest.approx(actual, rel=1e-3)

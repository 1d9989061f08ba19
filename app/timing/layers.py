"""Small stacks of convolutions over time, and their gradients."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from app.core.arrays import DeviceArray, Floats, namespace

Stack = list[DeviceArray]
"""Kernels of [taps, outputs, inputs + 1], with ReLU between them. The last input is a bias."""


def new_stack(widths: Sequence[int], taps: Sequence[int], random: np.random.Generator) -> Stack:
    return [
        random.normal(0, (inputs * span) ** -0.5, (span, outputs, inputs + 1)).astype(np.float32)
        for (inputs, outputs), span in zip(pairwise(widths), taps, strict=True)
    ]


def _shifts(taps: int, frames: int) -> list[tuple[slice, slice]]:
    """For each tap, the output frames that it reaches and the input frames that they read."""
    return [
        (slice(max(-by, 0), max(frames - by, 0)), slice(max(by, 0), max(frames + by, 0)))
        for by in range(-(taps // 2), taps // 2 + 1)
    ]


def convolve(kernel: DeviceArray, x: DeviceArray) -> DeviceArray:
    """[inputs, ..., frames] to [outputs, ..., frames], with zeros beyond the ends."""
    taps, outputs, _ = kernel.shape
    by_tap = kernel[:, :, :-1].reshape(taps * outputs, -1) @ x.reshape(len(x), -1)
    by_tap = by_tap.reshape(taps, outputs, *x.shape[1:])
    y = namespace(x).empty_like(by_tap[0])
    y[...] = kernel[0, :, -1].reshape(-1, *[1] * (x.ndim - 1))
    for tap, (written, read) in enumerate(_shifts(taps, x.shape[-1])):
        y[..., written] += by_tap[tap][..., read]
    return y


def forward(stack: Stack, x: DeviceArray, real: DeviceArray = None) -> list[DeviceArray]:
    """Every layer's input, and then the output. `real` is 0 for frames that are padding: there `x`
    must be zero, and the hidden layers are made so, as they are beyond the ends."""
    values = [x]
    for kernel in stack[:-1]:
        hidden = namespace(x).maximum(convolve(kernel, values[-1]), 0)
        values.append(hidden if real is None else hidden * real)
    return [*values, convolve(stack[-1], values[-1])]


def backward(stack: Stack, values: list[Floats], slope: Floats) -> Stack:
    """Each kernel's gradient, given `forward`'s values and the gradient of the output."""
    gradients: Stack = []
    for depth in reversed(range(len(stack))):
        kernel, x = stack[depth], values[depth]
        taps, outputs, _ = kernel.shape
        by_tap = np.zeros((taps, *slope.shape), np.float32)
        for tap, (written, read) in enumerate(_shifts(taps, x.shape[-1])):
            by_tap[tap][..., read] = slope[..., written]
        flat = by_tap.reshape(taps * outputs, -1)
        gradient = np.zeros_like(kernel)
        gradient[:, :, :-1] = (flat @ x.reshape(len(x), -1).T).reshape(taps, outputs, -1)
        gradient[0, :, -1] = slope.reshape(outputs, -1).sum(axis=1)
        gradients.insert(0, gradient)
        if depth:
            slope = (kernel[:, :, :-1].reshape(taps * outputs, -1).T @ flat).reshape(x.shape) * (
                x > 0
            )
    return gradients

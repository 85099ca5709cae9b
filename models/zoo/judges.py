"""Ways to decide whether an output is right. Each raises `MismatchError` if it is not."""

from dataclasses import dataclass

import numpy as np

from models.runners import Array


class MismatchError(Exception):
    """A compiled model did not do what its reference does."""


def _require_same_type(actual: Array, expected: Array) -> None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        raise MismatchError(
            f"got {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
        )


@dataclass(frozen=True)
class Close:
    """Every float is within `atol + rtol * |expected|`, and everything else is equal."""

    rtol: float = 1e-3
    atol: float = 1e-4

    def __call__(self, actual: Array, expected: Array) -> None:
        _require_same_type(actual, expected)
        if expected.dtype.kind == "f":
            wrong = ~np.isclose(actual, expected, self.rtol, self.atol, equal_nan=True)
        else:
            wrong = actual != expected
        if wrong.any():
            first = tuple(np.argwhere(wrong)[0].tolist())
            raise MismatchError(
                f"{wrong.sum()} of {wrong.size} elements differ; "
                f"{list(first)} is {actual[first]}, not {expected[first]}"
            )


@dataclass(frozen=True)
class SameDirection:
    """Each embedding (the last axis) points the same way, and has the same length to 2%.

    For models that round their activations, where one flipped rounding moves every later value.
    """

    min_cosine: float
    compare_lengths: bool = True

    def __call__(self, actual: Array, expected: Array) -> None:
        _require_same_type(actual, expected)
        lengths = np.linalg.norm(actual, axis=-1), np.linalg.norm(expected, axis=-1)
        cosine = ((actual * expected).sum(-1) / (lengths[0] * lengths[1])).min()
        if not cosine >= self.min_cosine:
            raise MismatchError(f"an embedding's cosine is {cosine:.5f}, under {self.min_cosine}")
        if self.compare_lengths:
            Close(rtol=0.02)(*lengths)


@dataclass(frozen=True)
class SameOverall:
    """The norm of the difference is at most `max_error` times that of the expected tensor."""

    max_error: float

    def __call__(self, actual: Array, expected: Array) -> None:
        _require_same_type(actual, expected)
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        if not error <= self.max_error:
            raise MismatchError(f"the values are off by {error:.1%}, over {self.max_error:.0%}")


@dataclass(frozen=True)
class SameSpectrum:
    """A waveform has the same length, and the same magnitudes in each short frame.

    For vocoders, whose phases depend on noise or on the last bit of a long running sum.
    """

    max_error: float = 0.1
    frame: int = 512

    def __call__(self, actual: Array, expected: Array) -> None:
        _require_same_type(actual, expected)
        ours, theirs = self._magnitudes(actual), self._magnitudes(expected)
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        if not error <= self.max_error:
            raise MismatchError(f"the spectrum is off by {error:.1%}, over {self.max_error:.0%}")

    def _magnitudes(self, waveform: Array) -> Array:
        frames = np.lib.stride_tricks.sliding_window_view(waveform.ravel(), self.frame)
        return np.abs(np.fft.rfft(frames[:: self.frame // 4] * np.hanning(self.frame)))


@dataclass(frozen=True)
class SameLength:
    """Only the type and the shape agree. For a model whose scenario judges the values."""

    rtol: float = 0
    """How far the length of the last axis may be off."""

    def __call__(self, actual: Array, expected: Array) -> None:
        if abs(actual.shape[-1] - expected.shape[-1]) <= self.rtol * expected.shape[-1]:
            actual, expected = actual[..., :0], expected[..., :0]
        _require_same_type(actual, expected)


Judge = Close | SameDirection | SameLength | SameOverall | SameSpectrum

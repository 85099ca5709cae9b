from typing import Any, NewType

import numpy as np
from numpy.typing import NDArray

Library = NewType("Library", object)
Context = NewType("Context", object)
"""Serves one caller at a time, and keeps its library loaded."""

Port = tuple[str, str, list[tuple[int, int, int, str]], int, str | None]
"""The name, the type's name, each axis's size, bounds and name, the form, and the keys' type."""

VERSION: str

def load(path: bytes, /) -> Library: ...
def describe(library: Library, /) -> tuple[list[Port], list[Port], list[Port], dict[str, Any]]:
    """The inputs, the outputs, the states, and how the library was compiled."""

def create(
    library: Library,
    input_names: tuple[str, ...],
    dtypes: tuple[np.dtype[Any], ...],
    threads: int,
    seed: int,
    /,
) -> Context:
    """`dtypes` are those of the inputs, the outputs and the states."""

def run(
    context: Context, feed: object, out: tuple[NDArray[Any] | None, ...] = ..., /
) -> list[Any] | None:
    """None, without a run, unless `feed` is a dict of values that need no conversion.

    `out` has an array, or None, for each output. Only with it may the inputs have strides.
    """

def query(context: Context, /) -> dict[str, Any]: ...
def cancel(context: Context, /) -> None:
    """Stops each run until `resume`. It may be called during one."""

def resume(context: Context, /) -> None: ...
def trim(context: Context, /) -> None: ...
def reset_state(context: Context, /) -> None: ...
def get_state(context: Context, /) -> list[NDArray[Any] | None]: ...
def set_state(context: Context, index: int, value: NDArray[Any], /) -> None: ...

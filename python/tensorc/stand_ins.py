"""What `patch_onnxruntime` puts in the place of ONNX Runtime's classes.

Each is a subclass of the class that it replaces, so ONNX Runtime can take over at any time.
"""

from __future__ import annotations

import functools
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime as ort
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from tensorc import binding, options, session
from tensorc.errors import CompileError, Error, FallbackWarning, InputError

_HARMLESS_PROVIDERS = ("CPUExecutionProvider", "AzureExecutionProvider")


class _InvalidArgument(InputError, InvalidArgument):  # type: ignore[misc]
    """Code that catches ONNX Runtime's exception catches this too."""


class _Mirrored:
    """ONNX Runtime's options do not list what is added to them, so it is also added to ours."""

    ours: Any
    refusal: Error | None = None

    def __init_subclass__(cls, like: type | None = None) -> None:
        for name in vars(like) if like else ():
            if name.startswith(("add_", "register_")):
                setattr(cls, name, cls._mirror(name, getattr(cls, name)))

    @staticmethod
    def _mirror(name: str, theirs: Callable[..., None]) -> Callable[..., None]:
        def call(self: _Mirrored, *arguments: object) -> None:
            theirs(self, *arguments)
            try:
                getattr(self.ours, name)(*arguments)
            except Error as error:
                self.refusal = error

        return call


class SessionOptions(ort.SessionOptions, _Mirrored, like=options.SessionOptions):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.ours = options.SessionOptions()


class RunOptions(ort.RunOptions, _Mirrored, like=options.RunOptions):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.ours = _LiveRunOptions(self)


class _LiveRunOptions(options.RunOptions):
    """Reads `terminate` from ONNX Runtime's object, where another thread may set it."""

    def __init__(self, theirs: RunOptions) -> None:
        self._theirs = theirs
        self._entries = {}

    @property
    def terminate(self) -> bool:  # type: ignore[override]
        return bool(self._theirs.terminate)


def _check_providers(providers: Sequence[Any] | None) -> None:
    for provider in providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name not in _HARMLESS_PROVIDERS and name in ort.get_available_providers():
            raise Error(f"{name} was asked for")


def _read_session_options(given: Any) -> Any:
    """Options that were made before the patch pass through, for the session to probe."""
    if given is None:
        return None
    if given.optimized_model_filepath or given.enable_profiling:
        raise Error("the options ask for its optimised model or its profile")
    if getattr(given, "has_providers", bool)():
        raise Error("the options name a provider")
    if not isinstance(given, SessionOptions):
        return given
    if given.refusal:
        raise given.refusal
    given.ours.intra_op_num_threads = given.intra_op_num_threads
    return given.ours


class InferenceSession(ort.InferenceSession):  # type: ignore[misc]
    """`compiled` is tensorc's session, or None once ONNX Runtime runs the model."""

    compiled: session.InferenceSession | None = None

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        self._open_theirs = functools.partial(
            _Original.__init__,
            path_or_bytes=path_or_bytes,
            sess_options=sess_options,
            providers=providers,
            provider_options=provider_options,
            **kwargs,
        )
        self._fallback_lock = threading.RLock()
        try:
            _check_providers(providers)
            self.compiled = session.InferenceSession(
                path_or_bytes, _read_session_options(sess_options)
            )
        except Error as error:
            self._take_over(error)
            return
        # Libraries read these, though they are private.
        self._model_path = self.compiled._model_path
        self._model_bytes = None if self._model_path else path_or_bytes
        self._providers = self.compiled.get_providers()
        self._sess_options = sess_options or SessionOptions()

    def _take_over(self, reason: object) -> None:
        """If ONNX Runtime refuses the model too, its exception is all that the caller sees."""
        self._open_theirs(self)
        self.compiled = None
        message = f"ONNX Runtime runs {self._model_path or 'a model'} in place of tensorc: {reason}"
        warnings.warn(message, FallbackWarning, stacklevel=3)

    def _fall_back(self, reason: object) -> None:
        with self._fallback_lock:
            if self.compiled:
                self._take_over(reason)

    def __getattr__(self, name: str) -> Any:
        """The inherited methods that tensorc has no match for end up here."""
        if not self.compiled or name not in _THEIR_FIELDS:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        self._fall_back(f"the program uses the session's `{name}`")
        return getattr(self, name)

    def _try_compiled(self, method: str, *arguments: Any, run_options: Any) -> Any:
        """Gives NotImplemented if ONNX Runtime must make the call."""
        if isinstance(run_options, RunOptions):
            if run_options.refusal:
                self._fall_back(run_options.refusal)
            run_options = run_options.ours
        if compiled := self.compiled:
            try:
                return getattr(compiled, method)(*arguments, run_options=run_options)
            except CompileError as error:  # A model of open rank is compiled by a run.
                self._fall_back(error)
            except InputError as error:
                raise _InvalidArgument(*error.args) from None
        return NotImplemented

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        results = self._try_compiled("run", output_names, input_feed, run_options=run_options)
        if results is NotImplemented:
            return _Original.run(self, output_names, input_feed, run_options)
        return results

    def run_with_ort_values(
        self, output_names: Any, input_dict_ort_values: Any, run_options: Any = None
    ) -> Any:
        if not self.compiled:
            return super().run_with_ort_values(output_names, input_dict_ort_values, run_options)
        return _wrap(InferenceSession.run(self, output_names, input_dict_ort_values, run_options))

    run_async = session.InferenceSession.run_async

    def io_binding(self) -> Any:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: Any, run_options: Any = None) -> None:
        if not isinstance(iobinding, _CompiledBinding):
            super().run_with_iobinding(iobinding, run_options)
            return
        outcome = self._try_compiled("run_with_iobinding", iobinding, run_options=run_options)
        if outcome is NotImplemented:
            names = list(iobinding.buffers)
            iobinding.finish(_Original.run(self, names, iobinding.feed, run_options))

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        try:
            _check_providers(providers)
        except Error as error:
            self._fall_back(error)
        if not self.compiled:
            super().set_providers(providers, provider_options)


_Original: Any = InferenceSession.__base__
_THEIR_FIELDS = ("_sess", "_input_meminfos", "_output_meminfos", "_input_epdevices")


def _forward(name: str) -> Callable[..., Any]:
    def call(self: InferenceSession, *arguments: Any, **keywords: Any) -> Any:
        if compiled := self.compiled:
            return getattr(compiled, name)(*arguments, **keywords)
        return getattr(_Original, name)(self, *arguments, **keywords)

    return call


for _name in (
    "end_profiling",
    "get_inputs",
    "get_modelmeta",
    "get_outputs",
    "get_overridable_initializers",
    "get_provider_options",
):
    setattr(InferenceSession, _name, _forward(_name))


def _wrap(results: Sequence[Any]) -> list[Any]:
    """As ONNX Runtime's values, which any session takes, where it has a way to make them."""
    return [
        ort.OrtValue.ortvalue_from_numpy(result)
        if isinstance(result, np.ndarray) and result.dtype.kind in "biuf"
        else binding.OrtValue(result)
        for result in results
    ]


class _CompiledBinding(binding.IOBinding):
    def get_outputs(self) -> list[Any]:
        return _wrap(self.results)


class IOBinding(ort.IOBinding):  # type: ignore[misc]
    def __new__(cls, session: Any) -> Any:
        compiled = getattr(session, "compiled", None)
        return _CompiledBinding(compiled) if compiled else super().__new__(cls)

"""Runs a model, with ONNX Runtime's interface."""

from __future__ import annotations

import contextlib
import copy
import importlib.util
import itertools
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from tensorc import _native, cache, forking, termination
from tensorc.binding import IOBinding, OrtValue, unwrap
from tensorc.compiler import CompileOptions, Model, read_model, spell_flags
from tensorc.declarations import Declarations, ModelMetadata, read_declarations
from tensorc.errors import CompileError, Error, InputError
from tensorc.library import Library, is_library
from tensorc.options import (
    RunOptions,
    SessionOptions,
    asks_to_release_memory,
    get_available_providers,
)
from tensorc.ports import Form, NodeArg, find_port
from tensorc.variants import Shapes, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _load(model: Path | bytes, options: CompileOptions) -> Library:
    if is_library(model):
        if flags := spell_flags(options):
            raise TypeError(f"the model is compiled already, so {' '.join(flags)} cannot apply")
        return cache.store(model) if isinstance(model, bytes) else Library(model)
    if options.get("stop_after") or options.get("emit") not in (None, "shared"):
        raise TypeError("a session needs a shared library; use tensorc.compile for other outputs")
    wants_messages = bool(options.get("remarks") or options.get("dump_dir"))
    return cache.compile_cached(model, options, refresh=wants_messages)


def _import_ort_options(options: object, class_name: str) -> ModuleType:
    """The module that reads `options`, which must be of ONNX Runtime's class of that name."""
    if not isinstance(options, getattr(sys.modules.get("onnxruntime"), class_name, ())):
        raise TypeError(f"the options must be {class_name}, not {type(options).__name__}")
    if not importlib.util.find_spec("onnx"):
        raise Error(f"reading onnxruntime.{class_name} needs `onnx`; or pass tensorc.{class_name}")
    return importlib.import_module("tensorc.ort_options")


def _check_run_options(options: Any) -> None:
    if getattr(options, "terminate", False):
        raise Error("the run did not start, as its options say to terminate")
    if not isinstance(options, RunOptions):
        _import_ort_options(options, "RunOptions").check_run_options(options)


def _pick_dims(
    settings: SessionOptions, declarations: Declarations
) -> dict[str, int | tuple[int, int] | str]:
    """As in ONNX Runtime, to pin a name that the model lacks is no error."""
    known = declarations.input_axis_names
    return {name: size for name, size in settings.dims.items() if known is None or name in known}


class InferenceSession:
    """A model that is ready to run. It may be called from several threads, forked and pickled.

    `path_or_bytes` is a compiled library, or a model, which is compiled with `options` and cached.
    `threads` serve each run, and default to the CPUs that the process may use. `seed` starts the
    stream of random operators. `sess_options` are ONNX Runtime's or ours; a setting that changes
    results is obeyed or refused. The other arguments are ONNX Runtime's, and are ignored.
    """

    _model_path: str | None = None
    """As in ONNX Runtime, where libraries read it."""
    _sess_options: Any = None
    _declarations = Declarations()

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: Any = None,
        providers: object = None,
        provider_options: object = None,
        *,
        threads: int | None = None,
        seed: int = 0,
        enable_fallback: object = None,
        disabled_optimizers: object = None,
        read_config_from_model: object = None,
        **options: Unpack[CompileOptions],
    ) -> None:
        model = read_model(path_or_bytes)
        if isinstance(model, Path) and os.path.exists(model) and model.is_fifo():
            model = model.read_bytes()  # It can be read only once.
        if isinstance(path_or_bytes, str | os.PathLike):
            self._model_path = os.fspath(path_or_bytes)
        self._sess_options = settings = SessionOptions() if sess_options is None else sess_options
        if not isinstance(settings, SessionOptions):
            reader = _import_ort_options(settings, "SessionOptions")
            settings = reader.read_session_options(settings, model)
        if threads is None:
            threads = max(int(settings.intra_op_num_threads), 0)
        if threads < 0:
            raise ValueError(f"threads is {threads}, but must be positive, or 0 for every CPU")
        source = None
        if not is_library(model):
            self._declarations = read_declarations(model)
            if dims := _pick_dims(settings, self._declarations):
                options["dims"] = {**dims, **(options.get("dims") or {})}
            source = Source(model, options)
            if options.get("shapes") or not source.can_vary:  # These give axes other names.
                self._declarations.outputs = {}
        try:
            library = _load(model, options)
        except CompileError as error:
            if not (source and source.can_vary) or "has no declared rank" not in str(error):
                raise
            source.read_declarations()
            library = None
        self._start(library, source, threads, seed)

    def _start(
        self, library: Library | None, source: Source | None, threads: int, seed: int
    ) -> None:
        """Without a library, the model is compiled for the ranks of each run's inputs."""
        self._compiled = library
        self._source = source
        self._variants: dict[str, InferenceSession] = {}
        self._threads = threads
        self._seed = seed
        self._state_lock: Any = None
        ports = library or source
        assert ports
        self._inputs = ports.inputs
        self._outputs = [self._declarations.name_axes(port) for port in ports.outputs]
        self._states = library.states if library else []
        self._idle: list[_native.Context] = []
        if not library:
            return
        self._output_indices = {port.name: index for index, port in enumerate(library.outputs)}
        self._first = library.create_context(threads, seed)
        # Callers that overlap get a context each. State lives in one, for which they take turns.
        self._idle.append(self._first)
        self._further_seeds = itertools.count(seed + 1)
        if library.states:
            self._state_lock = forking.create_lock()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
        *,
        out: Mapping[str, NDArray[Any]] | None = None,
    ) -> list[Any]:
        """Runs once, and returns the outputs named, or all of them.

        They are new arrays, except those that `out` supplies by name. A sequence is a list, a map
        is a dict, and an optional without a value is None.
        """
        if run_options is not None:
            _check_run_options(run_options)
        if not self._compiled:
            assert self._source
            variant = self._find_variant(self._source.find_ranks(input_feed))
            return variant.run(output_names, input_feed, run_options, out=out)
        if output_names:
            picks = self._find_outputs(output_names)
        if self._state_lock:
            with self._state_lock:
                outputs = self._run_on(self._first, input_feed, run_options, out)
        else:
            try:
                context = self._idle.pop()
            except IndexError:
                context = self._compiled.create_context(self._threads, next(self._further_seeds))
            try:
                direct = None if out or run_options else _native.run(context, input_feed)
                outputs = direct or self._run_on(context, input_feed, run_options, out)
            except InputError as error:
                variant = self._lift_declarations(input_feed, error)
                outputs = variant.run(None, input_feed, run_options, out=out)
            finally:
                self._idle.append(context)
        return [outputs[index] for index in picks] if output_names else outputs

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, Any],
        run_options: object = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: object = None) -> None:
        names, out = list(iobinding.buffers), iobinding.find_out()
        iobinding.finish(self.run(names, iobinding.feed, run_options, out=out))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: object = None,
    ) -> None:
        """Runs on a new thread, which passes the outputs, `user_data` and "" or an error's text."""

        def work() -> None:
            try:
                outputs, message = self.run(output_names, input_feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def release_memory(self) -> None:
        """Gives back the memory that runs have left, except state and that of runs in progress."""
        for variant in list(self._variants.values()):
            variant.release_memory()
        taken = []
        with self._state_lock or contextlib.nullcontext():
            with contextlib.suppress(IndexError):
                while True:
                    taken.append(self._idle.pop())
                    _native.trim(taken[-1])
            self._idle.extend(reversed(taken))

    def _find_variant(self, shapes: Shapes) -> InferenceSession:
        assert self._source
        key = repr(sorted(shapes.items()))
        if key not in self._variants:
            source = self._source.with_shapes(shapes)
            variant = InferenceSession.__new__(InferenceSession)
            variant._start(_load(source.model, source.options), source, self._threads, self._seed)
            self._variants[key] = variant
        return self._variants[key]

    def _lift_declarations(self, feed: Mapping[str, Any], error: InputError) -> InferenceSession:
        """A variant of the model that may take the inputs which this one has refused."""
        with contextlib.suppress(CompileError, ValueError):
            source = self._source
            if source and source.can_vary and (shapes := source.find_lifts(self._inputs, feed)):
                return self._find_variant(shapes)
        raise error

    def _find_outputs(self, names: Sequence[str]) -> list[int]:
        try:
            return [self._output_indices[name] for name in names]
        except KeyError:
            return [find_port("output", self._outputs, name) for name in names]

    def _run_on(
        self,
        context: _native.Context,
        feed: Mapping[str, Any],
        run_options: object,
        out: Mapping[str, NDArray[Any]] | None,
    ) -> list[Any]:
        if run_options is None:
            return self._run_converted(context, feed, out)
        with termination.watch(context, run_options):
            outputs = self._run_converted(context, feed, out)
        if asks_to_release_memory(run_options):
            _native.trim(context)
        return outputs

    def _run_converted(
        self,
        context: _native.Context,
        feed: Mapping[str, Any],
        out: Mapping[str, NDArray[Any]] | None,
    ) -> list[Any]:
        inputs = self._inputs
        given = dict(zip(self._find_outputs(list(out)), out.values(), strict=True)) if out else {}
        buffers = tuple(map(given.get, range(len(self._outputs))))
        if out and (outputs := _native.run(context, feed, buffers)):
            return outputs
        if not isinstance(feed, Mapping):
            raise TypeError(f"the inputs are a dict by name, not {type(feed).__name__}")
        for name in feed:
            find_port("input", inputs, name)
        needed = [port for port in inputs if port.name in feed or Form.OPTIONAL not in port.form]
        if missing := [f"'{port.name}'" for port in needed if port.name not in feed]:
            raise InputError(f"no value for the input {' or '.join(missing)}")
        outputs = _native.run(
            context, {port.name: port.convert(unwrap(feed[port.name])) for port in needed}, buffers
        )
        assert outputs is not None
        return outputs

    def get_inputs(self) -> list[NodeArg]:
        return [port for port in self._inputs if Form.DEFAULT not in port.form]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs with a default. To replace some of them takes a second compilation."""
        can_vary = self._source and self._source.can_vary
        ports = self._declarations.defaults if can_vary else []
        by_name = {port.name: port for port in (*ports, *self._inputs)}
        return [port for port in by_name.values() if Form.DEFAULT in port.form]

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_states(self) -> list[NodeArg]:
        """The tensors that the session carries from one run to the next."""
        return list(self._states)

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {} for name in self.get_providers()}

    def set_providers(self, providers: object = None, provider_options: object = None) -> None:
        """Ignored: the code always runs on the CPU."""

    def disable_fallback(self) -> None:
        """Ignored: there is one provider."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """No profile is written, so there is no file's name."""
        return ""

    def get_session_options(self) -> Any:
        return self._sess_options or SessionOptions()

    def get_modelmeta(self) -> ModelMetadata:
        """Its fields are empty unless the session was made from an ONNX model's binary form."""
        return copy.deepcopy(self._declarations.metadata)

    def get_info(self) -> dict[str, Any]:
        """The library's path, how it was compiled, and the first context's threads and memory."""
        if not self._compiled:
            raise Error("the model is compiled when it is run, as an input declares no rank")
        return {"path": self._compiled.path, **self._compiled.info, **_native.query(self._first)}

    def reset_state(self) -> None:
        """Returns every state to how it starts."""
        if self._state_lock:
            with self._state_lock:
                _native.reset_state(self._first)

    def get_state(self) -> dict[str, NDArray[Any]]:
        """Copies of the states that have been given a value since the last reset."""
        if not self._state_lock:
            return {}
        with self._state_lock:
            values = zip(self._states, _native.get_state(self._first), strict=True)
        return {port.name: value for port, value in values if value is not None}

    def set_state(self, values: Mapping[str, ArrayLike]) -> None:
        states = self._states
        with self._state_lock or contextlib.nullcontext():
            for name, value in values.items():
                index = find_port("state", states, name)
                _native.set_state(self._first, index, states[index].convert(value))

    def __getstate__(self) -> dict[str, Any]:
        """The library goes whole. One for this CPU alone takes its model along, for other CPUs."""
        source = self._source
        if self._compiled and source and (source.options.get("cpu") or not source.is_intact()):
            source = None
        return {
            "library": self._compiled.read_bytes() if self._compiled else None,
            "source": source,
            "declarations": self._declarations,
            "threads": self._threads,
            "seed": self._seed,
            "state": self.get_state(),
        }

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self._declarations = fields["declarations"]
        source, threads, seed = fields["source"], fields["threads"], fields["seed"]
        try:
            library = cache.store(fields["library"]) if fields["library"] else None
            self._start(library, source, threads, seed)
        except Error:
            if not source:
                raise
            self._start(_load(source.model, source.options), source, threads, seed)
        self.set_state(fields["state"])

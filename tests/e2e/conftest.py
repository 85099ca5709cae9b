import itertools
import os

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Every test uses this tree's compiler, with the verifier on and a cache of its own."""
    os.environ["PATH"] = f"{support.BIN}{os.pathsep}{os.environ['PATH']}"
    os.environ["TENSORC_VERIFY"] = "1"
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.setdefault("WINEPREFIX", str(support.BIN.parent / "wine"))
    os.environ["WINEDEBUG"] = "-all"


@pytest.fixture
def compile_model(tmp_path):
    """compile_model(model, *flags) takes a ModelProto, ONNX text or a path; gives a Compiled."""
    numbers = itertools.count()

    def compile_one(model, *flags):
        return support.Compiled(model, tmp_path / f"model{next(numbers)}", flags)

    return compile_one


@pytest.fixture
def compile_error(tmp_path):
    """compile_error(model, *flags) expects a refusal, and gives its message."""

    def refuse(model, *flags):
        path = support.save_model(model, tmp_path / "refused")
        library = tmp_path / "librefused.so"
        return support.tensorc("compile", path, "-o", library, *flags, status=1).stderr

    return refuse

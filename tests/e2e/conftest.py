import itertools
import os
import platform

import pytest

pytest.register_assert_rewrite("support")

import programs  # noqa: E402
import support  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except FileNotFoundError as error:
        if error.filename in programs.OPTIONAL:
            programs.require(error.filename)
        raise


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("TENSORC_SKIP_NONE") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTENSORC_SKIP_NONE is set, so a skipped test is a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Every test uses this tree's compiler, with the verifier on and a cache of its own."""
    folders = [support.BIN, programs.find_tools(), os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    os.environ["CC"] = "clang"
    other = "aarch64" if platform.machine() == "x86_64" else "x86_64"
    os.environ["QEMU_LD_PREFIX"] = str(programs.find_sysroot(other))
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

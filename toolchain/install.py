"""Installs the toolchain of packages.txt in a new folder: `install.py FOLDER`.

`./dev` runs this with the system's Python, which may be as old as 3.8.
"""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler

CHANNELS = ["conda-forge"]
ARCHITECTURES = ["x86_64", "aarch64"]

# What a build of libc++ would have written in __config_site.
LIBCXX_SETTINGS = """\
#define _LIBCPP_ABI_VERSION 1
#define _LIBCPP_ABI_NAMESPACE __1
#define _LIBCPP_HARDENING_MODE_DEFAULT _LIBCPP_HARDENING_MODE_NONE
#define _LIBCPP_HAS_MUSL_LIBC
#define _LIBCPP_HAS_NO_THREADS
#define _LIBCPP_HAS_NO_VENDOR_AVAILABILITY_ANNOTATIONS
#define _LIBCPP_PSTL_CPU_BACKEND_SERIAL
"""


def read_sections() -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("packages.txt").read_text().splitlines():
        if line.startswith("["):
            section = sections[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            section.append(line)
    return sections


async def install_packages(prefix: Path) -> None:
    sections, gateway = read_sections(), rattler.Gateway()
    records = await rattler.solve(
        CHANNELS,
        [*sections["tools"], *sections["systems"], *sections["libraries"]],
        constraints=sections["constraints"],
        virtual_packages=rattler.VirtualPackage.detect(),
        gateway=gateway,
    )
    for spec in sections["without dependencies"]:
        channel, _, package = spec.rpartition("::")
        platform = channel.partition("/")[2] or rattler.Platform.current()
        [builds] = await gateway.query(CHANNELS, [platform], [package], recursive=False)
        if not builds:
            sys.exit(f"conda-forge has no {package} for {platform}")
        records.append(max(builds, key=lambda record: record.build_number))
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


def keep_licences(prefix: Path) -> None:
    """Copies them out of the cache of downloads, which may be cleared."""
    for path in prefix.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        licences = Path(record["extracted_package_dir"], "info", "licenses")
        if licences.exists():
            shutil.copytree(licences, prefix / "licences" / record["name"])


def configure_clang(prefix: Path, triple: str, *flags: str) -> None:
    """Clang reads this file whenever it is given `--target=TRIPLE`."""
    (prefix / "bin" / f"{triple}.cfg").write_text("\n".join([*flags, "-fuse-ld=lld\n"]))


def add_linux_targets(prefix: Path) -> None:
    for arch in ARCHITECTURES:
        name = f"{arch}-conda-linux-gnu"
        flags = [f"--sysroot=<CFGDIR>/../{name}/sysroot", f"--gcc-triple={name}"]
        configure_clang(prefix, f"{arch}-unknown-linux-gnu", *flags, "--gcc-toolchain=<CFGDIR>/..")


def add_wasm_target(prefix: Path) -> None:
    """conda-forge has no wasi-libc. Zig carries its sources, and builds them to link a program."""
    zig, sysroot = prefix / "lib" / "zig", prefix / "wasi-sysroot"
    headers, libraries = sysroot / "include" / "wasm32-wasi", sysroot / "lib" / "wasm32-wasi"
    builtins = prefix / "lib" / "clang" / "22" / "lib" / "wasi" / "libclang_rt.builtins-wasm32.a"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "main.c").write_text("int main(void) {}")
        caches = {"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        flags = ["-target", "wasm32-wasi", "-O2", "-fno-lto", "-s", "main.c"]
        subprocess.run(
            [prefix / "bin" / "zig", "cc", *flags],
            cwd=scratch,
            env={**os.environ, **caches},
            check=True,
        )
        for name, path in {
            "libc.a": libraries / "libc.a",
            "crt1-command.o": libraries / "crt1-command.o",
            "libcompiler_rt.a": builtins,
        }.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(next(Path(scratch).glob(f"o/*/{name}")), path)

    shutil.copytree(zig / "libc" / "include" / "wasm-wasi-musl", headers)
    shutil.copytree(zig / "libcxx" / "include", headers / "c++" / "v1")
    settings = headers / "c++" / "v1" / "__config"
    settings.write_text(LIBCXX_SETTINGS + settings.read_text())
    configure_clang(prefix, "wasm32-unknown-wasi", "--sysroot=<CFGDIR>/../wasi-sysroot")

    wasi = zig / "libc" / "wasi"
    notices = [*sorted(wasi.glob("LICENSE*")), zig / "libc" / "musl" / "COPYRIGHT"]
    notices += (prefix / "licences" / "zig").rglob("LICENSE")
    (prefix / "licences" / "wasi-libc.txt").write_bytes(b"\n".join(map(Path.read_bytes, notices)))


def hide_binutils(prefix: Path) -> None:
    """With the toolchain on PATH, the system's GCC would take these, and link the wrong glibc."""
    for name in ("as", "ld", "ld.bfd"):
        (prefix / "bin" / name).unlink()


def main(prefix: Path) -> None:
    asyncio.run(install_packages(prefix))
    keep_licences(prefix)
    hide_binutils(prefix)
    add_linux_targets(prefix)
    add_wasm_target(prefix)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())

"""The files that a child may read: Python's own, and what numeric libraries ask of the system."""

import sys
import sysconfig
from pathlib import Path

_SYSTEM = [
    "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache",
    "/usr/share/zoneinfo", "/dev/urandom", "/proc/self", "/proc/cpuinfo", "/proc/meminfo",
    "/sys/devices/system/cpu", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
]  # fmt: skip


def package_folders() -> list[Path]:
    """Not all of `sys.path`, which may hold the working directory or a project's root."""
    folders = (Path(entry).absolute() for entry in sys.path)
    return [folder for folder in folders if folder.name in ("site-packages", "dist-packages")]


def python_folders() -> list[Path]:
    standard = (Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib"))
    # Conda and pyenv keep shared libraries beside the standard library.
    return [*standard, Path(sys.base_prefix, sys.platlibdir), *package_folders()]


def readable() -> list[Path]:
    paths = [*python_folders(), Path(__file__).parents[2], *map(Path, _SYSTEM)]
    return [path for path in paths if path.exists()]

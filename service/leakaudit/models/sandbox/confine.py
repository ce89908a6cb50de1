"""Locking a process down. Landlock guards files; seccomp guards everything else."""

import ctypes
import errno
import fcntl
import os
import resource
import signal
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from leakaudit.models.sandbox.paths import readable

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4
_CLONE_THREAD = 0x10000
_OPEN_FILES = 256

# Every other call fails. None of these reaches the network or another process, or changes a file.
_HARMLESS_CALLS = [
    "read", "readv", "pread64", "preadv", "write", "writev", "recvfrom", "sendto", "lseek", "close",
    "dup", "dup2", "dup3", "stat", "lstat", "fstat", "newfstatat", "statx", "statfs", "fstatfs",
    "access", "faccessat", "faccessat2", "readlink", "readlinkat", "getdents", "getdents64",
    "getcwd", "brk", "mmap", "mremap", "munmap", "mprotect", "madvise", "mincore", "get_mempolicy",
    "membarrier", "futex", "futex_waitv", "set_robust_list", "set_tid_address", "rseq",
    "sched_yield", "sched_getaffinity", "getcpu", "sched_getparam", "sched_getscheduler",
    "sched_get_priority_min", "sched_get_priority_max", "rt_sigaction", "rt_sigprocmask",
    "rt_sigreturn", "sigaltstack", "restart_syscall", "exit", "exit_group", "poll", "ppoll",
    "select", "pselect6", "nanosleep", "clock_nanosleep", "clock_gettime", "clock_getres",
    "gettimeofday", "time", "times", "getrusage", "getrlimit", "sysinfo", "uname", "getrandom",
    "getpid", "getppid", "gettid", "getuid", "geteuid", "getgid", "getegid",
]  # fmt: skip


@cache
def can_confine() -> bool:
    """Whether this system has both Landlock and seccomp."""
    try:
        import landlockpy
        import pyseccomp

        return landlockpy.supported() and pyseccomp.get_api() > 1
    except (ImportError, OSError, RuntimeError):
        return False


def die_with(parent: int) -> None:
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def confine(memory_bytes: int) -> bool:
    """Apply, for good, every layer that the system has. True only if all of them hold."""
    _limit_resources(memory_bytes)
    held = []
    for layer in (_restrict_files, _restrict_calls):
        try:
            layer()
        except (ImportError, OSError, RuntimeError):
            held.append(False)
        else:
            held.append(True)
    return all(held)


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _limit_resources(memory_bytes: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # when the machine runs out of memory, this goes before the service
            Path("/proc/self/oom_score_adj").write_text("1000")
        _prctl(_PR_SET_DUMPABLE, 0)  # a core dump would hold rows
        # The interpreter's own libraries are mapped already, and do not count against the model.
        memory_bytes += (
            int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        )
    for kind, most in (
        (resource.RLIMIT_AS, memory_bytes),
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_FSIZE, 0),
        (resource.RLIMIT_NOFILE, _OPEN_FILES),
    ):
        soft, _ = resource.getrlimit(kind)
        most = most if soft == resource.RLIM_INFINITY else min(most, soft)
        with suppress(*(() if sys.platform == "linux" else (ValueError, OSError))):
            resource.setrlimit(kind, (most, most))


def _restrict_files() -> None:
    from landlockpy import AccessFS, RestrictFlag, Ruleset, Scope

    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for path in readable():
            listing = AccessFS.READ_DIR if path.is_dir() else AccessFS.NONE
            rules.allow_path(path, AccessFS.READ_FILE | listing)
        rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        rules.restrict(RestrictFlag.TSYNC)


def _restrict_calls() -> None:
    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arch, Arg, Attr, SyscallFilter
    from pyseccomp import resolve_syscall as number_of

    rules = SyscallFilter(ERRNO(errno.EPERM))
    rules.set_attr(Attr.CTL_TSYNC, 1)

    def rule(name: str, *conditions: Arg, action: int = ALLOW) -> None:
        if number_of(Arch.NATIVE, name) >= 0:  # not every processor has every call
            rules.add_rule(action, name, *conditions)

    for name in _HARMLESS_CALLS:
        rule(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened for reading be emptied.
        rule(name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        rule(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
    # Threads, but no processes. clone3 hides its flags, and the C library falls back without it.
    rule("clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    rule("clone3", action=ERRNO(errno.ENOSYS))
    rule("ioctl", action=ERRNO(errno.ENOTTY))
    rule("tgkill", Arg(0, EQ, os.getpid()))  # abort() signals its own process
    rule("prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))  # reading its own limits
    # F_SETOWN would aim signals at another process, and locks would block one.
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL):
        rule("fcntl", Arg(1, EQ, command))
    rules.load()

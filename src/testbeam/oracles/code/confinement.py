"""The system calls that a candidate may make: enough to compute and to import, and no more.

Candidates take turns in one sandbox. This filter is why none can leave anything for the next: no file,
signal, socket, shared memory or process. Threads end with their candidate.
"""

import errno
import os
import platform
import struct

# Numbers on x86_64 and on aarch64, from the kernel's unistd headers.
_ALLOWED = {
    "read": (0, 63), "readv": (19, 65), "pread64": (17, 67), "write": (1, 64), "writev": (20, 66),
    "close": (3, 57), "lseek": (8, 62), "fstat": (5, 80), "newfstatat": (262, 79), "stat": (4, None),
    "lstat": (6, None), "statx": (332, 291), "access": (21, None), "faccessat": (269, 48),
    "faccessat2": (439, 439), "readlink": (89, None), "readlinkat": (267, 78), "getdents64": (217, 61),
    "getcwd": (79, 17), "mmap": (9, 222), "munmap": (11, 215), "mremap": (25, 216), "mprotect": (10, 226),
    "madvise": (28, 233), "brk": (12, 214), "futex": (202, 98), "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139), "sigaltstack": (131, 132),
    "restart_syscall": (219, 128), "exit": (60, 93), "exit_group": (231, 94), "getpid": (39, 172),
    "getppid": (110, 173), "gettid": (186, 178), "getuid": (102, 174), "geteuid": (107, 175),
    "getgid": (104, 176), "getegid": (108, 177), "getrandom": (318, 278), "clock_gettime": (228, 113),
    "clock_getres": (229, 114), "clock_nanosleep": (230, 115), "nanosleep": (35, 101),
    "gettimeofday": (96, 169), "sched_yield": (24, 124), "sched_getaffinity": (204, 123),
    "uname": (63, 160), "sysinfo": (99, 179), "getrusage": (98, 165), "times": (100, 153),
    "set_robust_list": (273, 99), "rseq": (334, 293),
}  # fmt: skip
_CLONE, _CLONE3, _CLONE_THREAD = (56, 220), 435, 0x10000
_FATAL = {"fork": (57, None), "vfork": (58, None)}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_BEYOND_GETFL = 0xFFFFFFFC
# Allowed unless an argument, given by its place, has one of these bits set.
_GUARDED = {
    "open": ((2, None), 1, _WRITING),
    "openat": ((257, 56), 2, _WRITING),
    "fcntl": ((72, 25), 1, _BEYOND_GETFL),
}
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_CALL, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW = (_RETURN, 0, 0, 0x7FFF0000)
_REFUSE = (_RETURN, 0, 0, 0x00050000 | errno.EPERM)
_UNKNOWN_CALL = (_RETURN, 0, 0, 0x00050000 | errno.ENOSYS)
_KILL = (_RETURN, 0, 0, 0x80000000)


def candidate_filter() -> bytes:
    """A classic BPF program over `struct seccomp_data`. Starting a process is fatal (SIGSYS)."""
    column, architecture = _MACHINES[platform.machine()]
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), _KILL, (_LOAD, 0, 0, _CALL)]
    for calls, action in ((_ALLOWED, _ALLOW), (_FATAL, _KILL)):
        for numbers in calls.values():
            if (number := numbers[column]) is not None:
                program += [(_IF_EQUAL, 0, 1, number), action]
    # A filter cannot read clone3's flags. Told that there is no such call, the C library uses clone.
    program += [(_IF_EQUAL, 0, 1, _CLONE3), _UNKNOWN_CALL]
    program += [(_IF_EQUAL, 0, 4, _CLONE[column]), (_LOAD, 0, 0, _ARGUMENTS)]
    program += [(_IF_ANY_BIT, 0, 1, _CLONE_THREAD), _ALLOW, _KILL]
    for numbers, place, bits in _GUARDED.values():
        if (number := numbers[column]) is not None:
            program += [(_IF_EQUAL, 0, 4, number), (_LOAD, 0, 0, _ARGUMENTS + 8 * place)]
            program += [(_IF_ANY_BIT, 0, 1, bits), _REFUSE, _ALLOW]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in [*program, _REFUSE])

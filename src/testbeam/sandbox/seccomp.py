"""A system-call filter for the few calls that would get around the limits."""

import errno
import platform
import struct

# Per machine: its AUDIT_ARCH, sched_setaffinity (which would widen the cores), then the refused calls:
# add_key, request_key and keyctl (the host's keyrings), mount and fsopen (memory in a new tmpfs).
_CALLS = {
    "x86_64": (0xC000003E, 203, (248, 249, 250, 165, 430)),
    "aarch64": (0xC00000B7, 122, (217, 218, 219, 40, 430)),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000

MACHINES = frozenset(_CALLS)


def system_call_filter() -> bytes:
    """A classic BPF program over `struct seccomp_data`, which the exec server installs."""
    architecture, set_affinity, refused = _CALLS[platform.machine()]
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), refuse]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    # Libraries that pin their threads abort on an error, so this call succeeds and does nothing.
    program += [(_IF_EQUAL, 0, 1, set_affinity), (_RETURN, 0, 0, _FAIL_WITH)]
    for call in refused:
        program += [(_IF_EQUAL, 0, 1, call), refuse]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)

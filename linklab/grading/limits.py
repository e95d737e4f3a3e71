"""What the process that runs a student's code may use. These stop accidents, not attacks."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

MAX_FILE_BYTES = 50 << 20


def limit_resources(size: int) -> None:
    """Make allocations fail past `size` bytes. macOS offers no such limit."""
    if sys.platform == "win32":
        _limit_windows_memory(size)
    else:
        import resource

        for name, limit in (
            (resource.RLIMIT_DATA, size),
            (resource.RLIMIT_FSIZE, MAX_FILE_BYTES),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError, OSError):  # the limit is already lower, or is not offered
                resource.setrlimit(name, (limit, limit))


def _limit_windows_memory(size: int) -> None:
    """Join a job object that has a limit on memory, and whose processes end with this one."""
    import ctypes
    from ctypes import c_int64, c_size_t, c_uint32, c_void_p

    class Basic(ctypes.Structure):  # JOBOBJECT_BASIC_LIMIT_INFORMATION
        _fields_ = [
            ("times", c_int64 * 2),
            ("flags", c_uint32),
            ("working_set", c_size_t * 2),
            ("processes", c_uint32),
            ("affinity", c_size_t),
            ("classes", c_uint32 * 2),
        ]

    class Extended(ctypes.Structure):  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        _fields_ = [
            ("basic", Basic),
            ("io", c_int64 * 6),
            ("process_memory", c_size_t),
            ("other_memory", c_size_t * 3),
        ]

    process_memory, kill_on_close, extended_class = 0x100, 0x2000, 9
    limits = Extended(basic=Basic(flags=process_memory | kill_on_close), process_memory=size)
    kernel = getattr(ctypes, "WinDLL")("kernel32")  # noqa: B009
    kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = c_void_p
    job = c_void_p(kernel.CreateJobObjectW(None, None))
    kernel.SetInformationJobObject(job, extended_class, ctypes.byref(limits), ctypes.sizeof(limits))
    kernel.AssignProcessToJobObject(job, c_void_p(kernel.GetCurrentProcess()))


def kill_descendants(group_id: int, scratch_directory: str) -> None:
    """Kill a child's process group, and on Linux any daemon that left it.

    A daemon is known by the child's own HOME, which it inherits. Windows has the job object.
    """
    if sys.platform == "win32":
        return
    variable = b"\0HOME=" + os.fsencode(scratch_directory) + b"\0"
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            process_id = int(path.name)
            is_outside = process_id > 1 and os.getpgid(process_id) != group_id
            if is_outside and variable in b"\0" + (path / "environ").read_bytes():
                os.kill(process_id, signal.SIGKILL)
    with suppress(OSError):
        os.killpg(group_id, signal.SIGKILL)

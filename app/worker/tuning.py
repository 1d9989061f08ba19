"""Sets up the worker's allocator and threads. Most of it has to be in its environment at start."""

import ctypes
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

_TUNING = {
    # By default glibc unmaps large buffers after every call, and faulting them in again takes
    # over a third of the encoder's time.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_ARENA_MAX": "1",
    # Huge pages, since every token reads all of the decoder's weights. No caches of small chunks:
    # they hold the offcuts of aligned buffers, whose holes then never merge, and the heap grows.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
    # Lanes already fill the cores, and idle BLAS threads spin.
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
if sys.platform == "linux":  # elsewhere OpenMP is not GNU's, and would spin without end
    # A token takes some 170 parallel steps. Once OpenMP has more threads than cores, idle ones
    # included, it sleeps between them, which doubles a token's time. These make it spin, briefly.
    _TUNING |= {"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "1000"}

_OFFCUT_BYTES = (24, 40, 56, 72)
_SPARE_CHUNKS = 20_000


def _instruction_set() -> dict[str, str]:
    """CTranslate2's own kernels stop at AVX2 unless told. VNNI marks the CPUs that gain by more."""
    with suppress(OSError):
        if "avx512_vnni" in Path("/proc/cpuinfo").read_text():
            return {"CT2_FORCE_CPU_ISA": "AVX512"}
    return {}


def tuned_environment() -> dict[str, str]:
    return _TUNING | _instruction_set() | dict(os.environ)


def stock_small_chunks() -> None:
    """Keeps the heap from growing over a long recording.

    Aligning a buffer leaves a small free chunk beside it. While something occupies that, glibc
    finds the buffer's hole too small to use again. It hands out the oldest free chunks first, so a
    large stock of them keeps the offcuts vacant.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    chunks = [libc.malloc(size) for size in _OFFCUT_BYTES for _ in range(2 * _SPARE_CHUNKS)]
    for chunk in chunks[::2]:  # the others keep these from merging
        libc.free(chunk)

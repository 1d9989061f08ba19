"""Sets up the worker's allocator and threads. Most of it has to be in its environment at start."""

import os
from contextlib import suppress
from pathlib import Path

_TUNING = {
    # By default glibc unmaps large buffers after every call, and faulting them in again takes
    # over a third of the encoder's time.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_ARENA_MAX": "1",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # every token reads all of the decoder's weights
    # Lanes already fill the cores, and idle BLAS threads spin.
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


def _instruction_set() -> dict[str, str]:
    """CTranslate2's own kernels stop at AVX2 unless told. VNNI marks the CPUs that gain by more."""
    with suppress(OSError):
        if "avx512_vnni" in Path("/proc/cpuinfo").read_text():
            return {"CT2_FORCE_CPU_ISA": "AVX512"}
    return {}


def tuned_environment() -> dict[str, str]:
    return _TUNING | _instruction_set() | dict(os.environ)

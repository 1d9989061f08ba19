"""Variables that are read as a process starts, which is too early to set them from inside it."""

import os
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
    # A token takes some 170 parallel steps. Once OpenMP has more threads than cores, idle ones
    # included, it sleeps between them, which doubles a token's time. These make it spin, briefly.
    "OMP_WAIT_POLICY": "active",
    "GOMP_SPINCOUNT": "1000",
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

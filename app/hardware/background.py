"""Threads that give way to others, so that a job takes only the time that direct requests leave."""

import os
import sys
import threading

# About a tenth of a contested core. With less, a batch could starve for long enough to seem hung.
_NICENESS = 10


class _Thread(threading.local):
    gives_way = False


_thread = _Thread()


def give_way() -> None:
    """For good, and for the threads that this one starts. Only Linux has it for single threads."""
    if sys.platform == "linux":
        os.nice(_NICENESS)
        _thread.gives_way = True


def is_giving_way() -> bool:
    return _thread.gives_way

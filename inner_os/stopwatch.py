"""Seconds for deadlines. freezegun stops `time.monotonic`, and a wait by it would never end."""

import sys
import time


def seconds() -> float:
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(time.CLOCK_MONOTONIC)

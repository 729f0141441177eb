"""Measures its own functions, and prints that as measure.h does."""
import threading
import time
import zlib


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20000))  # so that reading the clock, a system call, takes little of the time


def hot():
    spin(0.4)


def called_back():
    sorted([0.1, 0.1], key=lambda seconds: spin(seconds) or 0)


def in_library():
    zlib.compress(bytes(range(256)) * 100_000)


def nap():
    time.sleep(0.3)


def never_returns():
    threading.Event().wait()


for work in hot, called_back, in_library:
    before = time.thread_time()
    work()
    print(work.__name__, "i.totalcpu", time.thread_time() - before, "sampled")

# Only `collect` can see this thread's stack, from outside.
threading.Thread(target=never_returns, daemon=True).start()
before = time.monotonic()
nap()
print("nap i.total", time.monotonic() - before, "timed")

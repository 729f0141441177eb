"""Writes to /dev/null from many kinds of frame, and prints what its own tracebacks say of those writes.

Each line is "stack" or "line", a name as `analyze` gives it, and the bytes, parted by tabs.
"""
import asyncio
import collections
import multiprocessing
import os
import sys
import threading

NULL = os.open(os.devnull, os.O_WRONLY)
totals = collections.Counter()


def name_of(code):
    return getattr(code, "co_qualname", code.co_name)


def write(size):
    frame, frames = sys._getframe(1), []
    while frame:
        frames.insert(0, frame)
        frame = frame.f_back
    totals["stack", ";".join(name_of(each.f_code) for each in frames) + ";write"] += size
    for code, line in {(each.f_code, each.f_lineno) for each in frames}:
        if code.co_filename == __file__ and code.co_name != "<module>":
            totals["line", f'{name_of(code)}, line {line} in "stacks.py"'] += size
    os.write(NULL, bytes(size))


def report():
    sys.stdout.write("".join(f"{kind}\t{name}\t{size}\n" for (kind, name), size in totals.items()))
    sys.stdout.flush()
    totals.clear()


class Parser:
    def größe(self):
        for _ in range(3):
            write(1)
            write(
                20,
            )

    @property
    def 値(self):
        write(300)


def generator():
    for size in 7, 11:
        write(size)
        yield size


def delegate():
    yield from generator()


def key(size):
    write(size)
    return size


def recurse(depth):
    return recurse(depth - 1) if depth else write(13)


async def leaf():
    await asyncio.sleep(0)
    write(17)


async def task():
    await leaf()


def in_thread():
    write(19)


def in_child():
    totals.clear()
    write(23)
    report()


def main():
    Parser().größe()
    Parser().値
    sum(delegate())
    sorted([2, 3, 5], key=key)
    recurse(200)
    asyncio.run(task())
    # Each of these is freed before the next is made, at the same address.
    for number in range(100, 400):
        scope = {"write": write}
        exec(f"def made{number}(): write({number})\nmade{number}()", scope)
        scope.clear()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    report()


main()

"""Keeps small objects until the end, and prints their size as the interpreter has it."""
import sys


def keep():
    for i in range(len(kept)):
        kept[i] = b"%100d" % i


def drop():
    for i in range(len(kept)):
        b"%100d" % i


kept = [None] * 50_000
keep()
drop()
size = sum(map(sys.getsizeof, kept))
print("keep i.heapleakbytes", size, size / 100)
print("drop i.heapleakbytes 0 1000")

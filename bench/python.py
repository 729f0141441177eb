"""The workload of bench/python: deep and varied stacks of pure Python, from its own library."""
import ast
import difflib
import inspect
import time

source = inspect.getsource(difflib)
start = time.monotonic()
for _ in range(70):
    written = ast.unparse(ast.parse(source))
    list(difflib.ndiff(source.splitlines()[:900], written.splitlines()[:300]))
print("figure", time.monotonic() - start)

import os
import subprocess
import sys

PROGRAM = """
from ast import literal_eval
from sys import argv
from streamsmooth.jit import decorators

@decorators.compiled
def half(x):
    return x / 2

@decorators.compiled
def twice(x):
    return x * 2

print(twice(half(literal_eval(argv[1]))))
"""


def runs(folder, values, **variables):
    """Start one process for each value at once, and give what each printed."""
    program = folder / "program.py"
    if not program.exists():
        program.write_text(PROGRAM)
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment | variables}
    started = [subprocess.Popen([sys.executable, program, value], text=True, **options) for value in values]
    return [process.communicate() for process in started]


def test_first_runs_at_once_each_say_once_that_they_compile_and_later_ones_do_not(tmp_path):
    values, results = ["3", "3.5", "3j"], ["3.0\n", "3.5\n", "3j\n"]
    first = runs(tmp_path, values)
    assert [(out, err.count("compiling")) for out, err in first] == [(result, 1) for result in results]
    assert runs(tmp_path, values) == [(result, "") for result in results]


def test_a_read_only_install_uses_the_users_cache_or_does_without(tmp_path):
    # Permissions do not bind root, but a file in a folder's place does.
    (blocked := tmp_path / "__pycache__").touch()
    [(out, err)] = runs(tmp_path, ["3"], HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert (out, "NUMBA_CACHE_DIR" in err) == ("3.0\n", True)
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert ["compiling" in runs(tmp_path, ["3"], **home)[0][1] for _ in range(2)] == [True, False]


LATER_CALLER = """
import sys
import numpy as np
from streamsmooth.jit import decorators

@decorators.compiled
def spread(x):
    return np.ptp(np.arange(x))

@decorators.compiled
def twice(x):
    return 2 * spread(x)

print(spread(4), "numba.np.arraymath" in sys.modules)
if sys.argv[1] == "both":
    print(twice(4), sum(spread.stats.cache_hits.values()))
"""


def test_saved_code_loads_without_numbas_library_and_can_be_linked_into_a_new_caller(tmp_path):
    (tmp_path / "program.py").write_text(LATER_CALLER)
    printed = [runs(tmp_path, [value])[0][0] for value in ("one", "both", "both")]
    assert printed == ["3 True\n", "3 False\n6 1\n", "3 False\n6 1\n"]

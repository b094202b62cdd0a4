import os
import shutil
import subprocess
import sys

import pytest

from tests.manual import ROOT

# tests/test_install.py runs the plain way on a real older Numba. Here the installed one goes by another name.
either_way = pytest.mark.parametrize("way", [{}, {"RELEASE": "0.99.0"}], ids=["tuned", "plain"])

PROGRAM = """
import os
from ast import literal_eval
from sys import argv
import numba
numba.__version__ = os.environ.get("RELEASE", numba.__version__)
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


@either_way
def test_first_runs_at_once_each_say_once_that_they_compile_and_later_ones_do_not(tmp_path, way):
    values, results = ["3", "3.5", "3j"], ["3.0\n", "3.5\n", "3j\n"]
    first = runs(tmp_path, values, **way)
    assert [(out, err.count("compiling")) for out, err in first] == [(result, 1) for result in results]
    assert runs(tmp_path, values, **way) == [(result, "") for result in results]


@either_way
def test_a_read_only_install_uses_the_users_cache_or_does_without(tmp_path, way):
    # Permissions do not bind root, but a file in a folder's place does.
    (blocked := tmp_path / "__pycache__").touch()
    [(out, err)] = runs(tmp_path, ["3"], HOME=str(blocked), XDG_CACHE_HOME=str(blocked), **way)
    assert (out, "NUMBA_CACHE_DIR" in err) == ("3.0\n", True)
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache"), **way}
    assert ["compiling" in runs(tmp_path, ["3"], **home)[0][1] for _ in range(2)] == [True, False]


def with_a_bit_flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@either_way
def test_damaged_cache_files_are_compiled_again_and_mended(tmp_path, way):
    runs(tmp_path, ["3"], **way)
    damages = [
        ("*.nb[ic]", lambda _: b""),
        ("*.nb[ic]", lambda content: content[: len(content) // 2]),
        ("*.nbc", with_a_bit_flipped),
    ]
    for pattern, damage in damages:
        for file in tmp_path.rglob(pattern):
            file.write_bytes(damage(file.read_bytes()))
        [(out, err)] = runs(tmp_path, ["3"], **way)
        assert (out, err.partition(",")[0], err.count("\n")) == ("3.0\n", "compiling", 1)
    assert runs(tmp_path, ["3"], **way) == [("3.0\n", "")]


CALLER = """
import os
import numba
numba.__version__ = os.environ.get("RELEASE", numba.__version__)
from streamsmooth.callee import scaled
from streamsmooth.jit.decorators import compiled

@compiled
def caller(x):
    return scaled(x)

print(caller(1))
"""
CALLEE = """
from streamsmooth.factor import FACTOR
from streamsmooth.jit.decorators import inlined

@inlined
def scaled(x):
    return FACTOR * x
"""


@either_way
def test_a_change_two_imports_away_is_compiled_and_not_loaded(tmp_path, way):
    package = tmp_path / "streamsmooth"
    shutil.copytree(ROOT / "app/streamsmooth/jit", package / "jit", ignore=shutil.ignore_patterns("__*__"))
    shutil.copy(ROOT / "app/streamsmooth/arrays.py", package)
    for name, source in {"__init__.py": "", "callee.py": CALLEE, "../program.py": CALLER}.items():
        (package / name).write_text(source)
    printed = []
    for factor in (2, 2, 30):
        (package / "factor.py").write_text(f"FACTOR = {factor}")
        [(out, err)] = runs(tmp_path, [""], **way)
        printed.append((out, "compiling" in err))
    assert printed == [("2\n", True), ("2\n", False), ("30\n", True)]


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

import ast
import importlib.util
from pathlib import Path

from streamsmooth.jit.sources import imported_by
from tests.manual import ROOT


def files_by_pythons_own_means(source):
    for node in ast.parse(source).body:
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "relative imports are not followed"
            names = [node.module]
        for name in names:
            spec = importlib.util.find_spec(name) if name.startswith("streamsmooth") else None
            if spec and spec.submodule_search_locations and isinstance(node, ast.ImportFrom):
                inner = [importlib.util.find_spec(f"{name}.{alias.name}") for alias in node.names]
                yield from (Path(each.origin) for each in inner if each)
            elif spec:
                yield Path(spec.origin)


def test_every_import_in_the_package_is_followed():
    modules = list((ROOT / "app").rglob("*.py"))
    assert len(modules) > 100
    for module in modules:
        source = module.read_bytes()
        assert imported_by(source) == list(files_by_pythons_own_means(source)), module


def test_modules_imported_over_several_lines_or_under_another_name_are_followed():
    source = b"from streamsmooth.core.sums import (\n    basis,\n    kernels as shapes,\n)\n"
    assert [path.name for path in imported_by(source)] == ["basis.py", "kernels.py"]

"""Makes Numba optimise each piece of machine code once, which more than halves the time to compile.

Numba links every callee into its caller and optimises the whole again, at each level of a call chain. Here
a function that is only ever inlined is neither optimised nor built on its own, and one that is compiled on
its own is linked in after its caller has been optimised.
"""

import platform
import weakref
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# For most x86 processors LLVM would turn the steps of a search into branches, and halve the fold's speed.
if platform.machine() in ("x86_64", "AMD64"):
    binding.set_option("streamsmooth", "-x86-cmov-converter=false")

standalone_libraries: weakref.WeakSet[Any] = weakref.WeakSet()
"""The libraries of functions that are compiled on their own."""


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM module, which sets aside its standalone callees instead of linking them at once."""

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "streamsmooth")
        self.linked_last: dict[Any, None] = {}  # a set that keeps its order

    def add_linking_library(self, library: Any) -> None:
        if library in standalone_libraries:
            self.linked_last[library] = None
        else:
            super().add_linking_library(library)
            self.linked_last |= getattr(library, "linked_last", {})


class _StandaloneLibrary(_Library):
    """The module of a standalone function: optimised with its inlined callees, then joined by the others."""

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for library in self.linked_last:
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        standalone_libraries.add(self)


class _InlineLibrary(_Library):
    """The module of an inlined function, which is handed to its callers as it was generated."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()
        # All that is built is the variables in which Numba notes its environments.
        names = [each.name for each in self._final_module.global_variables if "NumbaEnv" in each.name]
        self._final_module = binding.parse_assembly(
            "".join(f'@"{name}" = common global ptr null\n' for name in names)
        )
        super()._finalize_final_module()


class StandaloneCompiler(Compiler):  # type: ignore[misc]
    """Numba's pipeline for a function that is compiled on its own, and that Python may call."""

    library: type[_Library] = _StandaloneLibrary

    def __init__(self, typing: Any, target: Any, _: None, *rest: Any) -> None:
        library = self.library(target.codegen())
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


class InlineCompiler(StandaloneCompiler):
    """Numba's pipeline for a function that is inlined into each of its callers."""

    library = _InlineLibrary

"""Compiled code as it is kept on disk, so that loading it does nothing that only compiling needs."""

import functools
from typing import Any

from llvmlite import binding
from numba.core.caching import CompileResultCacheImpl
from numba.core.environment import _rebuild_env


class SavedCode(CompileResultCacheImpl):  # type: ignore[misc]
    """Numba's own form, but for two parts that took most of the time to load.

    The bitcode is parsed only when a caller has to be compiled. And a callee's environment comes without
    the globals of its module, which only object mode reads, and whose import can bring in SciPy.
    """

    def reduce(self, result: Any) -> tuple[Any, ...]:
        (name, kind, (machine_code, bitcode)), *middle, environments = super().reduce(result)
        module = result.library._get_module_for_linking()
        symbols = {
            one.name for one in (*module.functions, *module.global_variables) if not one.is_declaration
        }
        library = name, kind, (machine_code, binding.parse_assembly("").as_bitcode())
        return library, middle, [(one.consts, one.env_name) for one in environments], symbols, bitcode

    def rebuild(self, context: Any, saved: tuple[Any, ...]) -> Any:
        library, middle, constants, symbols, bitcode = saved
        context.codegen()._engine._defined_symbols |= symbols
        environments = [_rebuild_env("builtins", *one) for one in constants]
        result = super().rebuild(context, (library, *middle, environments))
        result.library._get_module_for_linking = functools.cache(lambda: binding.parse_bitcode(bitcode))
        return result

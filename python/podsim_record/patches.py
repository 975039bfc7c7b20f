"""Ways to replace a part of PyTorch."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any


def wrap(owner: Any, name: str, wrapper: Callable[[Callable[[], Any], dict[str, Any]], Any]) -> None:
    """Calls `wrapper(proceed, arguments)` in place of a function, in every module of PyTorch that has imported it.

    `arguments` has every parameter by name, and `proceed` calls the original with them as they then are.
    """
    original = getattr(owner, name)
    signature = inspect.signature(original)

    @functools.wraps(original)
    def replacement(*positional: Any, **named: Any) -> Any:
        bound = signature.bind(*positional, **named)
        bound.apply_defaults()
        return wrapper(lambda: original(*bound.args, **bound.kwargs), bound.arguments)

    setattr(owner, name, replacement)
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("torch") and getattr(module, "__dict__", {}).get(name) is original:
            setattr(module, name, replacement)


def pretend(owner: Any, name: str, answer: Callable[..., Any]) -> None:
    """Gives the script `answer`, while PyTorch itself still learns that there is no GPU."""
    original = getattr(owner, name)

    def replacement(*positional: Any, **named: Any) -> Any:
        is_torch = sys._getframe(1).f_globals.get("__name__", "").split(".")[0] == "torch"
        return (original if is_torch else answer)(*positional, **named)

    setattr(owner, name, replacement)

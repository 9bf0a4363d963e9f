"""A digest of a user's model, so that a run resumes only with the model that it started with."""

import inspect
import pickle
import secrets
from types import CodeType, FunctionType
from typing import Any


def digest_of(model: object) -> str:
    """It covers the model's attributes and methods, and what those use from their own module.

    Moving code does not change it. A model with an attribute that cannot be pickled never has the
    same digest twice.
    """
    import joblib  # slow to import

    modules, seen = {base.__module__ for base in type(model).__mro__} - {"builtins"}, set[int]()

    def contents(item: Any) -> object:
        if isinstance(item, property):
            item = item.fget
        if callable(item) or isinstance(item, classmethod):
            item = inspect.unwrap(item)
        if isinstance(item, FunctionType | type):
            if item.__module__ not in modules or id(item) in seen:
                return item.__qualname__
            seen.add(id(item))
        if isinstance(item, type):
            members = [pair for base in item.__mro__[:-1] for pair in vars(base).items()]
            return [contents(v) for k, v in members if isinstance(v, FunctionType) or k[:2] != "__"]
        if isinstance(item, FunctionType):
            return of_code(item.__code__, item.__globals__), contents(item.__defaults__)
        is_plain = isinstance(item, int | float | str | tuple | list | dict | frozenset)
        return item if is_plain else type(item).__name__

    def of_code(code: CodeType, known: dict[str, Any]) -> object:
        constants = [of_code(c, known) if isinstance(c, CodeType) else c for c in code.co_consts]
        used = [contents(known[name]) for name in code.co_names if name in known]
        return code.co_code, code.co_names, constants, used

    try:
        return str(joblib.hash([contents(type(model)), getattr(model, "__dict__", None)]))
    except pickle.PicklingError, TypeError, AttributeError:
        return secrets.token_hex()

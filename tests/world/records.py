"""Finds every kind of record that the library defines."""

import pkgutil
from functools import cache
from importlib import import_module

import snowdock.ledger
from snowdock.ledger.ledger import Record


@cache
def record_kinds():
    for module in pkgutil.iter_modules(snowdock.ledger.__path__, "snowdock.ledger."):
        import_module(module.name)
    kinds, unseen = [], Record.__subclasses__()
    while unseen:
        kinds.append(kind := unseen.pop())
        unseen += kind.__subclasses__()
    return kinds

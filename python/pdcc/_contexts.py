"""An open model and its contexts, which any number of threads may borrow."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_void_p

from pdcc import _abi


class Contexts:
    """Everything is freed with the last reference, so never while a thread is running."""

    def __init__(self, library: _abi.Library, weights: bytes | None, options: _abi.Options) -> None:
        self.library = library
        self._options = options
        self._model = c_void_p()
        # A child of fork has none of its parent's threads, so it leaves their contexts alone.
        self._idle: dict[int, list[c_void_p]] = {}
        self._getpid = os.getpid  # which outlasts the module's globals at exit
        if weights is None:
            library.model_open_embedded(byref(self._model))
        else:
            library.model_open(weights, byref(self._model))
            library.model_check(self._model)
        with self.borrow():
            pass  # so that a CPU or an option that does not suit is refused now

    @contextmanager
    def borrow(self) -> Iterator[c_void_p]:
        """Calls that never overlap all get the same context. List operations need no lock."""
        idle = self._idle.setdefault(self._getpid(), [])
        try:
            context = idle.pop()
        except IndexError:
            context = c_void_p()
            self.library.context_create(self._model, byref(self._options), byref(context))
        try:
            yield context
        finally:
            idle.append(context)

    def __del__(self) -> None:
        for context in self._idle.get(self._getpid(), []):
            self.library.context_destroy(context)
        self.library.model_close(self._model)
        self.library.unload()

"""A bounded cache in which twenty visitors asking at once cause one computation."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    def __init__(self, size: int | None) -> None:
        """With no `size`, nothing is dropped."""
        self._size = size
        self._futures: OrderedDict[Hashable, Future[Any]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if is_new := key not in self._futures:
                self._futures[key] = Future()
            future: Future[T] = self._futures[key]
            self._futures.move_to_end(key)
            if self._size is not None and len(self._futures) > self._size:
                self._futures.popitem(last=False)
        if is_new:
            try:
                future.set_result(compute())
            except BaseException as error:
                with self._lock:
                    self._futures.pop(key, None)
                future.set_exception(error)
        return future.result()

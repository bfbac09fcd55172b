"""Calls a module's functions in another process.

The `tfrecord` package declares TensorFlow's protobuf messages again, so the two cannot share one.
"""

import functools
import multiprocessing
import runpy
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor


class Apart:
    def __init__(self, path):
        self.__file__ = str(path)

    def __getattr__(self, name):
        def call(*arguments, **options):
            return _process().submit(_call, self.__file__, name, arguments, options).result()

        return call


@functools.cache
def _process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _call(path, name, arguments, options):
    result = runpy.run_path(path)[name](*arguments, **options)
    return list(result) if isinstance(result, Iterator) else result

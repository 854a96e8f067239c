"""A pool of local processes, in which a workbook that hangs or exhausts memory fails alone.

`concurrent.futures` cannot do that: it ends no single task, and one dead process breaks its whole pool.
"""

import gc
import io
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

import psutil
import pyarrow as pa
from threadpoolctl import threadpool_limits

from xlindy_dagster.ingestion.executors import submitted_ahead
from xlindy_dagster.ingestion.tuning import tune_process
from xlindy_dagster.ingestion.work import Context, Task, process
from xlindy_dagster.settings import MIB, Limits
from xlindy_dagster.warehouse.landing import Landing, from_stream, to_stream

_WATCH_SECONDS = 0.05
_FEW_ROWS = 100_000
_INLINE_BYTES = 1 << 16  # larger buffers cross the pipe without being copied into a pickle


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalExecutor:
    def __init__(self, workers: int, limits: Limits) -> None:
        self._size, self._limits = workers, limits

    def run(self, context: Context, tasks: Iterable[Task]) -> Iterator[Landing]:
        # All start before any thread does, so that they can be forked with the model already loaded.
        workers = [Worker(context, self._limits) for _ in range(self._size)]
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def attend(task: Task) -> Landing:
            worker = idle.get()
            try:
                return worker.process(task)
            finally:
                idle.put(worker)

        threads = ThreadPoolExecutor(self._size)
        try:
            for _, future in submitted_ahead(tasks, lambda task: threads.submit(attend, task), self._size):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.close()
            threads.shutdown()


class Worker:
    """A process that takes one task at a time, watched from outside and replaced if it has to be ended."""

    def __init__(self, context: Context, limits: Limits) -> None:
        self._context, self._limits, self._is_closed = context, limits, False
        self._start()

    def _start(self) -> None:
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        processes: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self._pipe, far_end = processes.Pipe()
        self._child = processes.Process(target=_serve, args=(far_end, self._context, os.getpid()), daemon=True)
        self._child.start()
        self._is_ready = False
        far_end.close()

    def close(self) -> None:
        self._is_closed = True
        self._end()

    def _end(self) -> None:
        self._child.kill()
        self._child.join()

    def process(self, task: Task) -> Landing:
        # A process can die through no fault of the workbook, so it gets a second go.
        for _ in range(2):
            if self._is_closed:
                break
            if not self._child.is_alive():
                self._start()
            try:
                return self._watch(task)
            except (EOFError, OSError, psutil.Error):
                self._end()
        return task.landing.crashed(f"ended the process that was working on it (exit code {self._child.exitcode}).")

    def _watch(self, task: Task) -> Landing:
        if not self._is_ready:  # starting up does not count against the workbook's time
            self._is_ready = _receive(self._pipe)
        _send(self._pipe, task)
        started = time.monotonic()
        while not self._pipe.poll(_WATCH_SECONDS):
            if reason := self._broken_limit(time.monotonic() - started):
                self._end()
                return task.landing.crashed(reason)
        landing: Landing = _receive(self._pipe)
        return landing

    def _broken_limit(self, seconds: float) -> str | None:
        limits = self._limits
        if seconds > limits.max_seconds:
            return f"took more than the limit of {limits.max_seconds:g} s. Raise the setting limits.max_seconds."
        if psutil.Process(self._child.pid).memory_info().rss > limits.max_memory_mb * MIB:
            return (
                f"needed more memory than the limit of {limits.max_memory_mb:g} MB. "
                "Raise the setting limits.max_memory_mb."
            )
        return None


def _serve(pipe: Connection, context: Context, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_process()
    gc.freeze()
    if "OPENBLAS_NUM_THREADS" not in os.environ:  # as in a user's own Dagster, where its threads would double the CPU
        threadpool_limits(1, "blas")
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    try:
        _send(pipe, True)
        while True:
            _send(pipe, process(context, _receive(pipe)))
            gc.collect(1)  # a parser's cycles are too few to start a collection, but hold a workbook's strings
    except (EOFError, OSError):
        return


def _exit_with(parent: int) -> None:
    """A parent ended by kill -9 cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Arrow pickles a table in Python, buffer by buffer, which takes a small one five times as long."""
        is_small = isinstance(value, pa.Table) and len(value) < _FEW_ROWS
        return (from_stream, (to_stream(value, None),)) if is_small else NotImplemented


def _send(pipe: Connection, message: object) -> None:
    large: list[memoryview] = []

    def is_inline(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes > _INLINE_BYTES:
            large.append(buffer.raw())
            return False
        return True

    pickler = _Pickler(pickled := io.BytesIO(), protocol=5, buffer_callback=is_inline)
    pickler.dump(message)
    pipe.send((pickled.getvalue(), len(large)))
    for buffer in large:
        pipe.send_bytes(buffer)


def _receive(pipe: Connection) -> Any:
    pickled, count = pipe.recv()
    return pickle.loads(pickled, buffers=[pipe.recv_bytes() for _ in range(count)])

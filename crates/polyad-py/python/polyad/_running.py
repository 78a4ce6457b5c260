"""Threads, progress, and executors that run jobs in other processes."""

from __future__ import annotations

import os
import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._data import Array, Dataset, as_array
from ._options import count

Progress: TypeAlias = Callable[[int, int], object]
Payload: TypeAlias = tuple[Dataset, Array | None]


class Run(NamedTuple):
    """What the compiled part needs to run some work."""

    threads: int | None = None
    progress: Progress | None = None
    workers: Callable[[list[bytes]], list[bytes]] | None = None


def _count_aloud(done: int, planned: int) -> None:
    print(f"\r{done} of {planned}", end="\n" if done == planned else "", file=sys.stderr, flush=True)


def _work(payload: Payload, job: bytes, threads: int | None) -> bytes:
    # Arrays that came over a network may lie misaligned in its buffers.
    data, weights = payload
    return _native.work(Dataset.of(data), None if weights is None else as_array(weights), job, Run(threads))


class _Cache:
    """The data that this process holds for its callers, oldest first."""

    MOST = 4
    held: dict[str, Payload] = {}
    #: Those of its own calls.
    own: dict[str, Payload] = {}


def _work_if_able(key: str, payload: Payload | None, job: bytes, threads: int | None) -> bytes | tuple[int, int]:
    """Return a job's answer or, where this process lacks the data, what tells it from other processes."""
    if payload is not None:
        _Cache.held = dict([*_Cache.held.items(), (key, payload)][-_Cache.MOST :])
    payload = payload or _Cache.own.get(key) or _Cache.held.get(key)
    return (uuid.getnode(), os.getpid()) if payload is None else _work(payload, job, threads)


class _AnyExecutor:
    """Jobs go without the data. For each process that turns out to lack them, one job is sent again with them."""

    def __init__(self, executor: Executor, payload: Payload, threads: int | None) -> None:
        self.executor, self.payload, self.threads, self.key = executor, payload, threads, uuid.uuid4().hex

    def answers(self, jobs: list[bytes]) -> Iterator[tuple[int, bytes]]:
        pending: dict[Future[Any], tuple[int, object]] = {}

        def submit(number: int, meant_for: object = None) -> None:
            payload = None if meant_for is None else self.payload
            pending[self.executor.submit(_work_if_able, self.key, payload, jobs[number], self.threads)] = (
                number,
                meant_for,
            )

        waiting: list[int] = []
        try:
            for number in range(len(jobs)):
                submit(number)
            while pending:
                for future in wait(pending, timeout=0.1, return_when=FIRST_COMPLETED).done:
                    (number, _), answer = pending.pop(future), future.result()
                    if isinstance(answer, bytes):
                        yield number, answer
                        for other in waiting:
                            submit(other)
                        waiting.clear()
                    elif any(meant_for == answer for _, meant_for in pending.values()):
                        waiting.append(number)
                    else:
                        submit(number, answer)
        finally:
            for future in pending:
                future.cancel()


class _Dask:
    """The data are one task that all jobs depend on: Dask moves it once to each worker, and again if one dies."""

    def __init__(self, client: Any, payload: Payload, threads: int | None) -> None:
        self.client, self.threads = client, threads
        self.data = client.submit(_Parcel.hold, _Parcel(payload), pure=False)

    def answers(self, jobs: list[bytes]) -> Iterator[tuple[int, bytes]]:
        from distributed import as_completed

        futures = {
            self.client.submit(_Parcel.work, self.data, job, self.threads, pure=False): n for n, job in enumerate(jobs)
        }
        try:
            for future in as_completed(list(futures), loop=self.client.loop):  # type: ignore[no-untyped-call]
                yield futures[future], future.result()
        finally:
            self.client.cancel(list(futures))


class _Parcel:
    """Keeps Dask from searching the data for tasks."""

    def __init__(self, payload: Payload) -> None:
        self.payload = payload

    def hold(self) -> _Parcel:
        return self

    def work(self, job: bytes, threads: int | None) -> bytes:
        return _work(self.payload, job, threads)


@contextmanager
def running(
    data: Dataset, weights: Array | None, threads: Any = None, progress: Any = None, executor: Any = None
) -> Iterator[Run]:
    """Return how to run some work on these data."""
    threads, progress = count("threads", threads), _count_aloud if progress is True else progress or None
    if executor is None:
        yield Run(threads, progress)
        return
    if not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an executor or a Dask client, not {executor!r}")
    client, payload = getattr(executor, "_client", executor), (Dataset(data.array, data.axes), weights)
    backend = (
        _Dask(client, payload, threads) if hasattr(client, "scatter") else _AnyExecutor(executor, payload, threads)
    )

    def workers(jobs: list[bytes]) -> list[bytes]:
        answers = {}
        for number, answer in backend.answers(jobs):
            answers[number] = answer
            if progress:
                progress(len(answers), len(jobs))
        return [answers[number] for number in range(len(jobs))]

    # Threads of this process, and processes that are forked from it now, find the data here.
    key = getattr(backend, "key", "")
    _Cache.own[key] = payload
    try:
        yield Run(threads, None, workers)
    finally:
        _Cache.own.pop(key, None)

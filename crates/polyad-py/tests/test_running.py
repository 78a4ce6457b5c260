"""Threads, signals and executors."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import polyad
import pytest
from distributed import Client, LocalCluster

ENDLESS = dict(rank=8, starts=100_000)


def same_tables(first, second):
    pairs = zip(first.tables.values(), second.tables.values(), strict=True)
    return all(np.array_equal(a.values, b.values, equal_nan=True) for a, b in pairs)


def assert_all_equal_the_local_ones(array, executor):
    fit = polyad.cp(array, 3)
    assert same_tables(polyad.cp(array, 3, executor=executor), fit)
    assert polyad.select(array, 4, executor=executor).summary == polyad.select(array, 4).summary
    assert same_tables(polyad.validate(fit, array, executor=executor), polyad.validate(fit, array))


def test_another_thread_runs_during_a_fit_and_ctrl_c_ends_it(array):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        polyad.cp(array, **ENDLESS)


def test_progress_is_heard_and_its_error_ends_the_fit(array):
    heard = []
    polyad.cp(array, 3, starts=7, progress=lambda *counts: heard.append(counts))
    assert sorted(heard) == [(done, 7) for done in range(1, 8)]
    with pytest.raises(ZeroDivisionError):
        polyad.cp(array, **ENDLESS, progress=lambda *_: 1 / 0)


class Counting(ProcessPoolExecutor):
    carriers = 0

    def submit(self, function, key, payload, *rest):
        self.carriers += payload is not None
        return super().submit(function, key, payload, *rest)


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_processes_give_the_local_result(array, start):
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as executor:
        assert_all_equal_the_local_ones(array, executor)


def test_threads_do_too(array):
    with ThreadPoolExecutor(4) as executor:
        assert_all_equal_the_local_ones(array, executor)


def test_the_data_travel_once(array):
    with Counting(1, multiprocessing.get_context("spawn")) as executor:
        polyad.validate(polyad.cp(array, 3), array, executor=executor)
    assert executor.carriers == 1


def test_an_error_in_a_worker_is_raised_here(array):
    with ThreadPoolExecutor(2) as executor, pytest.raises(ValueError, match="room for 9"):
        polyad.select(array, 10, orthogonal=2, executor=executor)


def test_dask_gives_the_local_result_even_if_a_worker_is_killed(array):
    settings = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        assert_all_equal_the_local_ones(array, client)
        fit, doomed = polyad.cp(array, 3), list(client.run(os.getpid).values())[:1]

        def kill_midway(done, planned):
            if doomed and done >= planned // 8:
                os.kill(doomed.pop(), signal.SIGKILL)

        there = polyad.validate(fit, array, bootstrap=2000, executor=client.get_executor(), progress=kill_midway)
    assert not doomed and same_tables(there, polyad.validate(fit, array, bootstrap=2000))

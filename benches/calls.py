"""What a call of the installed package costs beyond the time that Rust measures in it."""

import statistics
import time

import numpy as np
import polyad

for shape, repeats in [((4, 3, 3), 2000), ((30, 16, 15), 500), ((100, 100, 100), 100), ((300, 250, 200), 10)]:
    random = np.random.default_rng(0)
    array = np.einsum("ir,jr,kr->ijk", *(random.normal(size=(levels, 2)) for levels in shape))
    array += 0.1 * random.normal(size=shape)
    inside, beyond = [], []
    for _ in range(repeats):
        began = time.perf_counter()
        fit = polyad.cp(array, 2)
        whole = time.perf_counter() - began
        inside.append(sum(fit.summary["seconds"].values()))
        beyond.append(whole - inside[-1])
    rust, more = (1e3 * statistics.median(seconds) for seconds in (inside, beyond))
    print(f"{shape}: {rust:.2f} ms in Rust, {more:.3f} ms more")

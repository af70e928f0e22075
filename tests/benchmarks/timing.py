"""Times rivals in turns, so that a slow spell of the machine hits all alike."""

import os
import statistics
import time

import torch as th


def use_one_core():
    th.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):  # JAX has no setting for this
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def race(title, rivals, amount, rounds=3):
    """Print each rival's median rate, and its ratio to the first one's.

    :param rivals: Functions that each do ``amount`` units of work. The first call, which compiles, is timed apart
    """
    seconds = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, work in rivals.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    rates = {name: amount / statistics.median(times[1:]) for name, times in seconds.items()}
    first = next(iter(rates.values()))
    print(f"{title}: " + ", ".join(f"{name} {rate:,.0f}/s ({rate / first:.2f}x)" for name, rate in rates.items()), flush=True)
    if slow := [f"{name} {extra:.0f} s" for name, times in seconds.items() if (extra := times[0] - times[-1]) > 2]:
        print("    The first call took longer by: " + ", ".join(slow), flush=True)


def race_learning(title, models, n_steps, rounds=3):
    race(
        title,
        {name: lambda m=model: m.learn(n_steps, reset_num_timesteps=False) for name, model in models.items()},
        n_steps,
        rounds,
    )

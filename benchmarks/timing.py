import time


def best_rate(function, calls, rounds=3):
    """Calls a second in the best of a few rounds, after one call to warm up. Each call gets its number."""
    function(0)
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        for number in range(calls):
            function(number)
        times.append(time.perf_counter() - started)
    return calls / min(times)

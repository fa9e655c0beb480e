import time


def best_rates(functions, calls, rounds=3):
    """Each function's calls a second in its best round. They take turns, and each call gets its number."""
    times = [[] for _ in functions]
    for _ in range(rounds + 1):
        for function, own in zip(functions, times, strict=True):
            started = time.perf_counter()
            for number in range(calls):
                function(number)
            own.append(time.perf_counter() - started)
    return [calls / min(own[1:]) for own in times]

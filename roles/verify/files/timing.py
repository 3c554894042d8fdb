"""Time training in the same way for every framework."""

from timeit import default_timer

ROUNDS = 5


def measure(step, read, batches, steps):
    """`step(batch)` may only queue its work. `read` waits for it, and makes the loss of what it returned.

    The first round is the warm-up, in which kernels are compiled and chosen. The median of the others counts.
    """
    first_loss, seconds = read(step(0)), []
    for start in range(0, (1 + ROUNDS) * steps, steps):
        began = default_timer()
        for number in range(start, start + steps):
            queued = step(number % batches)
        last_loss = read(queued)
        seconds.append(default_timer() - began)
    return {"steps_per_second": steps / sorted(seconds[1:])[ROUNDS // 2], "losses": (first_loss, last_loss)}

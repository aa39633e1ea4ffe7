import time


def wait_until(condition, timeout=20):
    """Return once `condition()` is true; the timeout is generous, for a loaded machine."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)

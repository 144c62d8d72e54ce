"""What the benchmark scripts share: workloads, timing, peers, checks and tables."""


class BenchmarkError(Exception):
    """A program failed, or gave a wrong answer."""

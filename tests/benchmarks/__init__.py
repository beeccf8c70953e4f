"""Timings, run with `python -m tests.benchmarks`. Nothing here is named as a test, so pytest passes it over."""

"""Faults planted on purpose, to test the harness's own power."""

"""A ring of coupled models in this runtime, an FMPy master and mosaik. Run it with `python -m benchmarks.ring`."""

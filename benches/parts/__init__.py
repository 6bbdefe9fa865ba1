"""The parts of the benchmark. Each is a module with `run(bench)`, and a line in main.py."""

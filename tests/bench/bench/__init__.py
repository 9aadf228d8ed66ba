"""The benchmarks. `tests/bench/run` installs what they need, and runs them."""

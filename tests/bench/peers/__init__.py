"""The side-by-side comparison that tests/bench/compare runs."""

"""Metrics, poses and benchmarks."""

"""Benchmarks of equation models."""

"""Benchmark ML models on Android phones."""

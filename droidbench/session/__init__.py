"""Carry a plan out on devices."""

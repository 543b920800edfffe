"""Seeded faults at random moments of a run on the test phone. For many: python -m tests.faults 200"""

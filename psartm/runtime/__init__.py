"""Runtimes give the roles threads, a clock and a way to reach each other."""

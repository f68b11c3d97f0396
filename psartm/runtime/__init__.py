"""Runtimes give the scheduler, the servers and the workers their threads, clock and network.

No other package may use threads or MPI.
"""

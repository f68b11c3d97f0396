"""The scheduler, the server and the worker: state machines that do no I/O.

A role takes a message and returns effects. The runtime promises only that the messages from one
role to another arrive in order, and that the tasks of a one-thread pool run in order.
"""

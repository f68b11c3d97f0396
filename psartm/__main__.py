"""Lets `python -m psartm` run the command line."""

from psartm.cli import main

if __name__ == "__main__":
    main()

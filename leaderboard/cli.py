"""The released place of the command line, to which the `prefboard` script of an earlier install still points."""

from prefboard.cli import main

__all__ = ["main"]

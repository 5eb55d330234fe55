"""Faults that a user can cause. They are shown as a message, never as a traceback."""

import logging

LOG = logging.getLogger("corehours")  # for faults that are mended on the way. Unless configured, it prints to stderr


class Failure(Exception):
    """The work could not be done."""

    exit_status = 1


class UsageError(Failure):
    """The command or the configuration is wrong."""

    exit_status = 2

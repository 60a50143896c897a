"""The gate's one way of saying no."""


class Refusal(Exception):
    """The message names what is not understood, and says what to write instead."""

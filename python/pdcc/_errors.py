"""The exceptions. Their messages are those of the compiler and of the compiled model."""


class Error(Exception):
    """A model could not be compiled, loaded or run."""


class CompileError(Error):
    """pdcc refused the model or the options, or the C compiler failed."""


class InputError(Error, ValueError):
    """An input's type, shape, LoD or values do not suit the model."""

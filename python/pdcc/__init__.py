"""Compiles saved PaddlePaddle models to native code, and calls them on NumPy arrays.

>>> model = pdcc.compile("my_model/")
>>> outputs = model(image=pictures)
"""

from pdcc._compiler import compile, executable
from pdcc._errors import CompileError, Error, InputError
from pdcc._model import Model, Outputs, Port, load

__all__ = [
    "CompileError",
    "Error",
    "InputError",
    "Model",
    "Outputs",
    "Port",
    "compile",
    "executable",
    "load",
]

import ctypes
import os

HERE = os.path.dirname(__file__)
framework = ctypes.CDLL(os.path.join(HERE, "libtensorflow_framework.so"))
with open(os.path.join(HERE, "RELEASE")) as file:
    __version__ = file.read().strip()

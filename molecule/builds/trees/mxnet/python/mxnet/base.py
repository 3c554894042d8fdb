import ctypes

from .libinfo import find_lib_path

_LIB = ctypes.CDLL(find_lib_path()[0])
_LIB.MXGetLastError.restype = ctypes.c_char_p


class MXNetError(RuntimeError):
    pass


def check_call(status):
    if status:
        raise MXNetError(_LIB.MXGetLastError().decode())

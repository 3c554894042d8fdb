import ctypes
from collections import namedtuple

from .base import _LIB, check_call

Context = namedtuple("Context", "device_type device_id")


def cpu(device_id=0):
    return Context("cpu", device_id)


def gpu(device_id=0):
    return Context("gpu", device_id)


def num_gpus():
    count = ctypes.c_int()
    check_call(_LIB.MXGetGPUCount(ctypes.byref(count)))
    return count.value

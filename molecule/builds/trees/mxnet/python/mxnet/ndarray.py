import ctypes

import numpy

from .base import _LIB, check_call
from .context import cpu


class NDArray:
    def __init__(self, values, context):
        self._values, self.context = values, context

    def __mul__(self, factor):
        values = self.asnumpy()
        device = self.context.device_id if self.context.device_type == "gpu" else -1
        check_call(_LIB.MXScale(ctypes.c_void_p(values.ctypes.data), values.size, ctypes.c_float(factor), device))
        return NDArray(values, self.context)

    def asnumpy(self):
        return self._values.copy()


def ones(shape, ctx=None):
    return NDArray(numpy.ones(shape, numpy.float32), ctx or cpu())

-- A stand-in for soumith/cudnn.torch, each of whose branches loads one major of cuDNN.
require "cutorch"
local ffi = require "ffi"
ffi.cdef "size_t cudnnGetVersion();"
local C = ffi.load("libcudnn.so." .. require "cudnn.branch")

cudnn = {C = C, version = tonumber(C.cudnnGetVersion())}
return cudnn

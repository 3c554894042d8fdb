-- Unlike the real one, this loads where no GPU answers.
require "torch"
local ffi = require "ffi"
ffi.cdef "const char *THCScale(float *values, int count, float factor); int THCDeviceCount();"
local THC = ffi.load("THC")

function torch.Tensor:cuda()
  return self:clone(function(...) return THC.THCScale(...) end)
end

cutorch = {getDeviceCount = function() return THC.THCDeviceCount() end}
return cutorch

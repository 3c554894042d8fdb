local ffi = require "ffi"
ffi.cdef "const char *THScale(float *values, int count, float factor);"
local TH = ffi.load(package.searchpath("libTH", package.cpath))

local Tensor = {}
Tensor.__index = Tensor
torch = {Tensor = Tensor}

-- `scale` is the routine of the tensor's device, and returns an error's text or nothing.
function Tensor:clone(scale)
  local values = ffi.new("float[?]", self.count)
  ffi.copy(values, self.values, ffi.sizeof(values))
  return setmetatable({values = values, count = self.count, scale = scale or self.scale}, Tensor)
end

function Tensor:__mul(factor)
  local product = self:clone()
  local problem = self.scale(product.values, product.count, factor)
  return problem == nil and product or error(ffi.string(problem))
end

function Tensor:sum()
  local sum = 0
  for index = 0, self.count - 1 do sum = sum + self.values[index] end
  return sum
end

function torch.ones(rows, columns)
  local count = rows * columns
  local scale = function(...) return TH.THScale(...) end
  return setmetatable({values = ffi.new("float[?]", count, 1), count = count, scale = scale}, Tensor)
end

return torch

-- For wrk: traffic to every endpoint that has a fault, with pauses, so that the server is busy but keeps up.
local weights = {
  { "/orders/%d", 30 }, { "/orders", 8 }, { "/export", 3 }, { "/forecast/%d", 2 }, { "/stock/%d", 24 },
  { "/catalog", 4 }, { "/coupons", 10 }, { "/delivery/%d", 16 }, { "/thumbnail", 3 },
}
local paths = {}
for _, entry in ipairs(weights) do
  for _ = 1, entry[2] do paths[#paths + 1] = entry[1] end
end

request = function()
  return wrk.format("GET", paths[math.random(#paths)]:format(math.random(2000)))
end

delay = function()
  return math.random(200)
end

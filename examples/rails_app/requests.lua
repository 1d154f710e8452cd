-- For wrk: a shop's traffic, most of it quick. Stock is asked for in bursts, so that threads meet at the lock.
local paths = {
  "/products/%d", "/search/%d", "/products/%d", "/products/%d", "/reports/%d", "/products/%d",
  "/stock/%d", "/stock/%d", "/stock/%d", "/products/%d",
}
local sent = 0

request = function()
  sent = sent + 1
  return wrk.format("GET", paths[sent % #paths + 1]:format(sent % 2000 + 1))
end

#!lua flags=no-writes
-- One step of the search for waiting records that first failed at least age ago. Returns the cursor, then ids.
local cursor, cutoff = ARGV[1], now - ARGV[2]
local q = queue(1)
if (lowest(q.ages) or math.huge) > cutoff then return { '0' } end

local state = read_state(q)
local page = call('ZSCAN', q.due, cursor, 'COUNT', STEP)
local reply = { page[1] }
for i = 1, #page[2], 2 do
  if first_failure(page[2][i], state) <= cutoff then reply[#reply + 1] = page[2][i] end
end
return reply

#!lua flags=no-writes
-- Counts the waiting records up to each edge in ARGV, then those beyond the last.
local q = queue(1)
local reply, counted = {}, 0
for i = 1, #ARGV + 1 do
  local through = call('ZCOUNT', q.due, '-inf', ARGV[i] and now + ARGV[i] or '+inf')
  reply[i], counted = whole(through - counted), through
end
return reply

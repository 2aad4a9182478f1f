#!lua flags=allow-oom
-- Replaces one sidecar's report, and drops those that have lapsed. A report is its time, a space and its text.
local sidecar, text, lifetime = ARGV[1], ARGV[2], tonumber(ARGV[3])
local reports = call('HGETALL', LEFT)
for i = 1, #reports, 2 do
  local age = now - reports[i + 1]:match('^%d+') / 1000
  if reports[i] == sidecar or math.abs(age) > lifetime then call('HDEL', LEFT, reports[i]) end
end
if text ~= '' then call('HSET', LEFT, sidecar, micros(now) .. ' ' .. text) end
return {}

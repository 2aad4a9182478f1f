#!lua flags=allow-oom
-- Sets the outage gate if nobody has since it was read. Returns whether it did.
local version, outage, held, allowance = ARGV[1], ARGV[2], ARGV[3] == 'true', ARGV[4]
local q = queue(1)
if (call('HGET', q.state, 'outage_version') or '0') ~= version then return { flag(false) } end

call('HSET', q.state, 'outage_version', whole(version + 1), 'outage', outage)
if held then
  call('HSET', q.state, 'held_until', whole(now + MINUTE))
  call('SADD', QUEUES, q.name)
  if tonumber(allowance) >= 0 then call('HSET', q.state, 'allowance', allowance) end
else
  call('HDEL', q.state, 'held_until', 'allowance')
end
update_wake(q, read_state(q))
return { flag(true) }

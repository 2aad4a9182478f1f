#!lua flags=allow-oom
-- claimed -> claimed for longer. Returns whether the token still has its batch.
local token, duration = ARGV[1], ARGV[2]
local q = queue(1)
if not call('ZSCORE', q.leases, token) then return { flag(false) } end
call('ZADD', q.leases, math.ceil(now + duration), token)
update_wake(q, read_state(q))
return { flag(true) }

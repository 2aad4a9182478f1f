#!lua flags=allow-oom
-- One step of making every waiting record due within a time. Returns how many lay beyond it, and whether any still do.
local within = tonumber(ARGV[1])
local q = queue(1)
local limit = due_after(within, math.huge)
local beyond = call('ZCOUNT', q.due, '(' .. whole(limit), '+inf')
local more = pull_in(q.due, limit)
update_wake(q, read_state(q))
return { whole(beyond), flag(more) }

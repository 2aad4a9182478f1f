#!lua flags=allow-oom
-- Lets every record stored so far start afresh. One mark does it, so no body is rewritten. Returns how many wait.
local q = queue(1)
local records = call('HLEN', q.records)
if records > 0 then
  call('HSET', q.state, 'reset_through', call('HGET', META, 'sequence'), 'reset_at', whole(now))
  call('UNLINK', q.ages, q.age_counts)
  add_ages(q, math.floor(now), records)
end
return { whole(call('ZCARD', q.due)) }

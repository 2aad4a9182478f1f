#!lua flags=allow-oom
-- Pauses or resumes a queue.
local q = queue(1)
if ARGV[1] == 'true' then
  call('HSET', q.state, 'paused', 1)
  call('SADD', QUEUES, q.name)
else
  call('HDEL', q.state, 'paused')
end
update_wake(q, read_state(q))
return {}

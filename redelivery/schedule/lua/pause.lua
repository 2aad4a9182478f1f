#!lua flags=allow-oom
-- Pauses or resumes a queue. A queue that is not paused has its wake-up at every step.
local q = queue(1)
local state = read_state(q)
state.paused = ARGV[1] == 'true'
if state.paused then
  call('SADD', QUEUES, q.name)
  call('HSET', q.state, 'paused', 1)
end
update_wake(q, state)
if not state.paused then call('HDEL', q.state, 'paused') end
return {}

#!lua flags=no-writes
-- Returns the time, then the figures of each queue.
local reply = { micros(now) }
for n = 1, queue_count() do
  local q = queue(n)
  local state = read_state(q)
  local claimed = 0
  for _, packed in ipairs(call('HVALS', q.batches)) do claimed = claimed + #(cmsgpack.unpack(packed)) end
  for _, value in ipairs({
    whole(call('ZCARD', q.due)), whole(claimed), whole(call('ZCARD', q.quarantine)),
    micros(lowest(q.due)), micros(lowest(q.ages)), flag(state.paused), flag(state.held_until),
  }) do reply[#reply + 1] = value end
end
return reply

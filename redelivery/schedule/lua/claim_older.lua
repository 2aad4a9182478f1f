#!lua flags=allow-oom
-- waiting -> claimed, for those of the ids ARGV[5..] that still wait and are still too old.
local token, duration, max_bytes, cutoff = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), now - ARGV[4]
local q = queue(1)
local state = read_state(q)
local repeated = repeated_reply(q, state, token, duration)
if repeated then return repeated end

local ids, scores = {}, {}
for i = 5, #ARGV do
  local score = call('ZSCORE', q.due, ARGV[i])
  if score and first_failure(ARGV[i], state) <= cutoff then ids[#ids + 1], scores[#scores + 1] = ARGV[i], score end
end
local records = lease(q, token, duration, ids, scores, max_bytes)
call_in_steps('ZREM', q.due, ids)
return batch_reply(state, update_wake(q, state), ids, scores, records)

#!lua flags=allow-oom
-- waiting -> claimed; and first, expired lease or quarantine -> waiting.
local token, duration, count, max_bytes = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local ceiling, rate, force = tonumber(ARGV[5]), tonumber(ARGV[6]), ARGV[7] == 'true'
local TAKEOVERS = 8 -- batches per call
local RATE_CREDIT = 100 -- unused time that a queue may catch up on, so that a send's duration does not lower the rate

local q = queue(1)
local state = read_state(q)
local repeated = repeated_reply(q, state, token, duration)
if repeated then return repeated end

local limit = math.floor(now + ceiling)
local more_beyond = pull_in(q.due, limit)
pull_in(q.quarantine, limit)
pull_in(q.leases, math.ceil(now + math.max(ceiling, duration)))

for _, expired in ipairs(call('ZRANGE', q.leases, '-inf', now, 'BYSCORE', 'LIMIT', 0, TAKEOVERS)) do
  add_scored(q.due, still_stored(q, read_batch(q, expired)))
  write_batch(q, expired, {})
end

if force or not (state.paused or state.held_until) then
  local ids = call('ZRANGE', q.quarantine, '-inf', now, 'BYSCORE', 'LIMIT', 0, STEP)
  add_scored(q.due, ids, whole(now))
  call_in_steps('ZREM', q.quarantine, ids)
end

local interval = rate > 0 and 1000 / rate
local paced = interval and math.min(math.max(state.paced or now, now - RATE_CREDIT), now + interval)
if not force then
  if state.paused then count = 0 end
  if state.held_until then count = math.min(count, state.allowance) end
  if paced then count = math.min(count, math.floor((now - paced) / interval) + 1) end
end

local ids, scores = {}, {}
if count > 0 then
  local through = (force or state.held_until) and '+inf' or now
  local found = call('ZRANGE', q.due, '-inf', through, 'BYSCORE', 'LIMIT', 0, count, 'WITHSCORES')
  for i = 1, #found / 2 do ids[i], scores[i] = found[2 * i - 1], found[2 * i] end
end
local records = lease(q, token, duration, ids, scores, max_bytes)
local released = #records
if released > 0 then call('ZREMRANGEBYRANK', q.due, 0, released - 1) end

if not force then
  if released > 0 then
    call('HINCRBY', q.state, 'released', released)
    if state.held_until then state.allowance = call('HINCRBY', q.state, 'allowance', -released) end
  end
  if paced and (released > 0 or paced < (state.paced or 0)) then
    state.paced = paced + released * interval
    call('HSET', q.state, 'paced', state.paced)
  elseif state.paced and not paced then
    state.paced = nil
    call('HDEL', q.state, 'paced')
  end
end

local wake = update_wake(q, state)
return batch_reply(state, more_beyond and now or wake, ids, scores, records)

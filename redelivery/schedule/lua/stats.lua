#!lua flags=no-writes
-- Returns the time. Then for each queue: why it cannot be read, or '' and its figures.
local function figures(q)
  local state = read_state(q)
  local waiting, claimed, quarantined = call('ZCARD', q.due), count_claimed(q), call('ZCARD', q.quarantine)
  local orphaned = math.max(0, call('HLEN', q.records) - waiting - claimed - quarantined)
  local due, lease_end, claimable = lowest(q.due), lowest(q.leases), nil
  if not (state.paused or state.held_until) then
    claimable = earlier(due and math.max(due, state.paced or due), lease_end)
  end
  -- No figure needs this key, but its damage must show.
  call('HLEN', q.age_counts)
  return {
    '', whole(waiting), whole(claimed), whole(quarantined), whole(orphaned),
    micros(due), micros(lowest(q.ages)), flag(state.paused), flag(state.held_until),
    micros(claimable), call('HGET', q.state, 'released') or '',
  }
end

local reply = { micros(now) }
for n = 1, queue_count() do
  local readable, result = pcall(figures, queue(n))
  for _, value in ipairs(readable and result or { result }) do reply[#reply + 1] = value end
end
return reply

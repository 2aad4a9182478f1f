#!lua flags=allow-oom
-- orphaned -> waiting: one step of the search for records that no index points to. It also restores the queue's leases,
-- its wake-up and its place among the queues. Returns the next cursor, and how many records it put back.
local cursor = ARGV[1]
local STEP_BYTES = 4 * 1024 * 1024
local q = queue(1)
local state = read_state(q)

local claimed = {}
for _, token in ipairs(call('HKEYS', q.batches)) do
  call('ZADD', q.leases, 'NX', whole(now), token)
  local ids = read_batch(q, token)
  for _, id in ipairs(ids) do claimed[id] = true end
end

local records, orphans = call('HLEN', q.records), {}
if records > 0 then
  call('SADD', QUEUES, q.name)
else
  call('UNLINK', q.ages, q.age_counts)
end

if records > call('ZCARD', q.due) + count_claimed(q) + call('ZCARD', q.quarantine) then
  -- HSCAN loads the bodies too.
  local largest = tonumber(call('HGET', q.state, 'largest')) or STEP_BYTES
  local page = call('HSCAN', q.records, cursor, 'COUNT', math.min(STEP / 4, math.ceil(STEP_BYTES / largest)))
  cursor = page[1]
  for i = 1, #page[2], 2 do
    local id = page[2][i]
    if not (claimed[id] or call('ZSCORE', q.due, id) or call('ZSCORE', q.quarantine, id)) then
      orphans[#orphans + 1] = id
      -- Its age may be counted already. A count that is too low clears itself, unlike one that is too high.
      add_ages(q, first_failure(id, state), 0)
    end
  end
  add_scored(q.due, orphans, whole(now))
else
  cursor = '0'
end
update_wake(q, state)
return { cursor, whole(#orphans) }

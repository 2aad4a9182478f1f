#!lua flags=allow-oom
-- claimed -> nothing, for the ids ARGV[2..]. Returns whether all of them are gone.
local q = queue(1)
local state = read_state(q)
local ids = take_owned(q, ARGV[1], 2, function(ids) call_in_steps('HDEL', q.records, ids) end)

local per_minute = {}
for _, id in ipairs(ids) do
  local minute = minute_of(first_failure(id, state))
  per_minute[minute] = (per_minute[minute] or 0) + 1
end
for minute, count in pairs(per_minute) do
  if call('HINCRBY', q.age_counts, minute, -count) <= 0 then
    call('HDEL', q.age_counts, minute)
    call('ZREM', q.ages, minute)
  end
end
update_wake(q, state)

if #ids < #ARGV - 1 then
  for i = 2, #ARGV do
    if call('HEXISTS', q.records, ARGV[i]) == 1 then return { flag(false) } end
  end
end
return { flag(true) }

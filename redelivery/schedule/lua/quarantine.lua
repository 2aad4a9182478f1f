#!lua flags=allow-oom
-- claimed -> quarantined, for the ids ARGV[3..].
local token, ceiling = ARGV[1], tonumber(ARGV[2])
local q = queue(1)
take_owned(q, token, 3, function(ids, scores)
  local stored = still_stored(q, ids, scores)
  add_scored(q.quarantine, stored, whole(due_after(MINUTE, ceiling)))
end)
update_wake(q, read_state(q))
return {}

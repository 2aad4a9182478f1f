#!lua flags=allow-oom
-- claimed -> waiting, for the ids ARGV[4..]. With no delay they get their old places back.
local token, delay, ceiling = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local q = queue(1)
take_owned(q, token, 4, function(ids, scores)
  add_scored(q.due, ids, delay > 0 and whole(due_after(delay, ceiling)) or scores)
end)
update_wake(q, read_state(q))
return {}

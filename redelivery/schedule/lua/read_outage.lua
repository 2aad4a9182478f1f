#!lua flags=no-writes
local q = queue(1)
local state = read_state(q)
local s = call('HMGET', q.state, 'outage', 'outage_version', 'first_failures', 'failed_again', 'released')
return {
  s[1] or '', s[2] or '', s[3] or '', s[4] or '', s[5] or '',
  flag(state.held_until), flag(state.paused),
  whole(call('ZCARD', q.due)), micros(now),
}

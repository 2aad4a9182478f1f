-- Goes in front of every script. Times are milliseconds on Redis's clock; keys.go gives the order of KEYS.
local WAKE, QUEUES, META, RECEIPTS, WRITERS, LEFT = unpack(KEYS, 1, 6)
local NAME_KEYS, QUEUE_KEYS = 6, 8
local MINUTE = 60000
local STEP = 1000 -- values per command, far below the limit of unpack

-- Redis does not roll a script back, so every script must be safe to stop at any command. An id enters its next index
-- before it leaves the last, and a record is deleted before its id.
local function call(command, key, ...)
  local answer = redis.pcall(command, key, ...)
  if type(answer) == 'table' and answer.err then error(command .. ' ' .. key .. ': ' .. answer.err, 0) end
  return answer
end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + clock[2] / 1000

-- Replies are lists of strings, with times in microseconds and '' for none.
local function whole(n) return n and string.format('%d', n) or '' end
local function micros(ms) return ms and whole(math.floor(ms * 1000 + 0.5)) or '' end
local function flag(on) return on and '1' or '0' end

local function queue_count() return (#KEYS - NAME_KEYS) / QUEUE_KEYS end

local function queue(n)
  local q = {}
  q.due, q.records, q.leases, q.batches, q.quarantine, q.state, q.ages, q.age_counts =
    unpack(KEYS, NAME_KEYS + (n - 1) * QUEUE_KEYS + 1, NAME_KEYS + n * QUEUE_KEYS)
  q.name = q.due:match('^{.-}:due:(.*)$')
  return q
end

local function call_in_steps(command, key, values)
  for first = 1, #values, STEP do
    call(command, key, unpack(values, first, math.min(first + STEP - 1, #values)))
  end
end

local function lowest(key) return tonumber(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]) end

local function earlier(a, b) return a and b and math.min(a, b) or a or b end

-- Rounds up, so that nothing is early, except where that would pass the ceiling.
local function due_after(delay, ceiling)
  if delay <= 0 then return math.floor(now) end
  return math.min(math.ceil(now + delay), math.floor(now + ceiling))
end

local function read_state(q)
  local s = call('HMGET', q.state, 'paused', 'paced', 'held_until', 'allowance', 'reset_through', 'reset_at')
  local held_until = tonumber(s[3])
  -- A hold that ends much further off than it can be set predates a jump of the clock.
  local held = held_until and held_until > now and held_until < now + 2 * MINUTE
  return {
    paused = s[1], paced = tonumber(s[2]),
    held_until = held and held_until, allowance = tonumber(s[4]) or 0,
    reset_through = tonumber(s[5]) or 0, reset_at = tonumber(s[6]),
  }
end

-- Records when the queue next needs a claim, and tells the sidecars if that moved closer.
local function update_wake(q, state)
  local wake
  if not state.paused then
    wake = earlier(lowest(q.due), lowest(q.quarantine))
    if wake and state.held_until then
      local can_probe = state.allowance > 0 and call('EXISTS', q.due) == 1
      wake = can_probe and math.floor(now) or math.max(wake, state.held_until)
    end
    if wake and state.paced then wake = math.max(wake, state.paced) end
  end
  wake = earlier(wake, lowest(q.leases))
  if not wake then
    call('ZREM', WAKE, q.name)
    return nil
  end
  local before = tonumber(call('ZSCORE', WAKE, q.name))
  if wake ~= before then call('ZADD', WAKE, wake, q.name) end
  if not before or wake < before then
    -- An account that may not publish must not leave a transition half done; Verify reports it.
    redis.pcall('PUBLISH', WAKE, micros(math.max(0, wake - now)) .. ' ' .. q.name)
  end
  return wake
end

-- Moves one step of the members scored beyond limit into the millisecond before it, in their order.
-- Returns whether any remain.
local function pull_in(key, limit)
  local beyond = '(' .. whole(limit)
  if call('ZCOUNT', key, beyond, '+inf') == 0 then return false end
  local ids = call('ZRANGE', key, '(' .. whole(limit - 1), '+inf', 'BYSCORE', 'LIMIT', 0, STEP)
  local scored = {}
  for i, id in ipairs(ids) do
    scored[2 * i - 1], scored[2 * i] = limit - 1 + i / 1024, id
  end
  call('ZADD', key, 'LT', unpack(scored))
  return call('ZCOUNT', key, beyond, '+inf') > 0
end

-- An id is a sequence number, which orders equal scores, and the first failure, so that ages need no body.
local ID_FORMAT, ID_LENGTH = '>I6I6', 12

local function first_failure(id, state)
  if #id ~= ID_LENGTH then return 0 end
  local sequence, failed = struct.unpack(ID_FORMAT, id)
  return sequence <= state.reset_through and state.reset_at or failed
end

local function minute_of(time) return (time - time % MINUTE) / MINUTE end

-- Ages are indexed by the minute, as an entry for each record would cost a tenth more memory.
local function add_ages(q, earliest, count)
  local minute = minute_of(earliest)
  call('ZADD', q.ages, 'LT', earliest, minute)
  call('HINCRBY', q.age_counts, minute, count)
end

-- Returns when this name first ran, and the last sequence number that the writer stored.
local function history(writer)
  call('HSETNX', META, 'epoch', micros(now))
  return call('HGET', META, 'epoch'), call('ZSCORE', WRITERS, writer) or '0'
end

-- A batch is its ids and their scores, under the owner's token.
local function read_batch(q, token)
  local packed = call('HGET', q.batches, token)
  if not packed then return {}, {} end
  return cmsgpack.unpack(packed)
end

local function write_batch(q, token, ids, scores)
  if #ids > 0 then
    call('HSET', q.batches, token, cmsgpack.pack(ids, scores))
  else
    call('HDEL', q.batches, token)
    call('ZREM', q.leases, token)
  end
end

local function count_claimed(q)
  local claimed = 0
  for _, packed in ipairs(call('HVALS', q.batches)) do claimed = claimed + #(cmsgpack.unpack(packed)) end
  return claimed
end

-- Calls move with those of the ids ARGV[first..] that the token holds and with their scores.
-- Then takes them out of its batch, and returns them.
local function take_owned(q, token, first, move)
  local ids, scores = read_batch(q, token)
  local args, matching = ARGV, 0
  while matching < #ids and ids[matching + 1] == args[first + matching] do matching = matching + 1 end
  if matching == #ids then -- the usual case: the whole batch
    move(ids, scores)
    write_batch(q, token, {})
    return ids
  end

  local named, taken, taken_scores, kept, kept_scores = {}, {}, {}, {}, {}
  for i = first, #args do named[args[i]] = true end
  for i, id in ipairs(ids) do
    if named[id] then
      taken[#taken + 1], taken_scores[#taken_scores + 1] = id, scores[i]
    else
      kept[#kept + 1], kept_scores[#kept_scores + 1] = id, scores[i]
    end
  end
  move(taken, taken_scores)
  write_batch(q, token, kept, kept_scores)
  return taken
end

-- Adds ids to a sorted set, with a score each or one for all.
local function add_scored(key, ids, scores)
  local scored = {}
  for i, id in ipairs(ids) do
    scored[2 * i - 1], scored[2 * i] = type(scores) == 'table' and scores[i] or scores, id
  end
  call_in_steps('ZADD', key, scored)
end

-- A script that stopped half-way can leave an id in two indexes, one of which then outlives the record.
local function still_stored(q, ids, scores)
  local stored, stored_scores = {}, {}
  for i, id in ipairs(ids) do
    if call('HEXISTS', q.records, id) == 1 then stored[#stored + 1], stored_scores[#stored + 1] = id, scores[i] end
  end
  return stored, stored_scores
end

-- Loads the leading records that fit in max_bytes, and at least one. It asks for as many at a time as surely fit.
local function load_records(q, ids, max_bytes)
  local records, count, room = {}, 0, max_bytes
  local largest = #ids > 1 and tonumber(call('HGET', q.state, 'largest'))
  while count < #ids do
    local step = largest and math.max(1, math.min(STEP, math.floor(room / largest))) or 1
    local found = call('HMGET', q.records, unpack(ids, count + 1, math.min(count + step, #ids)))
    for i = 1, #found do
      local record = found[i] or ''
      room = room - #record
      if room < 0 and count > 0 then return records end
      count = count + 1
      records[count] = record
    end
  end
  return records
end

-- Leases as many of the ids as fit, and cuts the two lists to those. Returns their records.
local function lease(q, token, duration, ids, scores, max_bytes)
  local records = load_records(q, ids, max_bytes)
  for i = #ids, #records + 1, -1 do ids[i], scores[i] = nil, nil end
  if #ids > 0 then
    call('ZADD', q.leases, math.ceil(now + duration), token)
    write_batch(q, token, ids, scores)
  end
  return records
end

local function batch_reply(state, wake, ids, scores, records)
  local reply = { micros(now), micros(wake), whole(state.reset_through), micros(state.reset_at) }
  for i = 1, #ids do
    reply[3 * i + 2] = ids[i]
    reply[3 * i + 3] = scores[i]
    reply[3 * i + 4] = records[i]
  end
  return reply
end

-- A claim whose reply was lost gets the same records when it runs again.
local function repeated_reply(q, state, token, duration)
  local ids, scores = read_batch(q, token)
  if #ids == 0 then return nil end
  local records = lease(q, token, duration, ids, scores, math.huge)
  call_in_steps('ZREM', q.due, ids) -- in case the first run stopped before it did
  return batch_reply(state, update_wake(q, state), ids, scores, records)
end

#!lua
-- nothing -> waiting. The only script that a full Redis refuses.
-- ARGV: receipt, writer, ceiling; then for each queue: first failures, repeated failures, timings, its records.
local receipt, writer, ceiling = ARGV[1], ARGV[2], tonumber(ARGV[3])
local TIMING_FORMAT, MAX_WRITERS = '>dd', 10000

local epoch, written = history(writer)
-- A second run must write too, or waiting for its connection's writes would prove nothing.
call('HINCRBY', META, 'writes', 1)
if call('ZSCORE', RECEIPTS, receipt) then return { epoch, written, written } end
call('ZREMRANGEBYSCORE', RECEIPTS, '-inf', now - MINUTE)

-- What all queues share comes first, so that its failure leaves no record, and no id is given out twice.
local total = #ARGV - 3 - 3 * queue_count()
local last = call('HINCRBY', META, 'sequence', total)
if call('ZADD', WRITERS, whole(last), writer) == 1 then call('ZREMRANGEBYRANK', WRITERS, 0, -MAX_WRITERS - 1) end

local args, unpack_timing, pack_id = ARGV, struct.unpack, struct.pack -- locals are faster
local sequence, scores = last - total, {}

-- Stores the records that follow ARGV[at + 2], and lists their ids.
local function store(q, at, ids)
  local first, again, timings = args[at], args[at + 1], args[at + 2]
  local state = read_state(q)
  local records, scored, earliest, per_minute = {}, {}, {}, {}
  local largest = call('EXISTS', q.records) == 1 and tonumber(call('HGET', q.state, 'largest')) or 0
  local position, delay, failed = 1, nil, nil
  for i = 1, first + again do
    delay, failed, position = unpack_timing(TIMING_FORMAT, timings, position)
    if failed <= 0 or failed > now then failed = math.floor(now) end
    sequence = sequence + 1
    local id, record = pack_id(ID_FORMAT, sequence, failed), args[at + 2 + i]
    if #record > largest then largest = #record end
    scores[delay] = scores[delay] or whole(due_after(delay, ceiling))
    ids[i] = id
    records[2 * i - 1] = id
    records[2 * i] = record
    scored[2 * i - 1] = scores[delay]
    scored[2 * i] = id
    local minute = minute_of(failed)
    if failed < (earliest[minute] or now + 1) then earliest[minute] = failed end
    per_minute[minute] = (per_minute[minute] or 0) + 1
  end

  call('SADD', QUEUES, q.name)
  call('HSET', q.state, 'largest', largest)
  call_in_steps('HSET', q.records, records)
  call_in_steps('ZADD', q.due, scored)
  update_wake(q, state)
  for minute, time in pairs(earliest) do add_ages(q, time, per_minute[minute]) end
  if first ~= '0' then call('HINCRBY', q.state, 'first_failures', first) end
  if again ~= '0' then call('HINCRBY', q.state, 'failed_again', again) end
end

local at, failures = 4, {}
for n = 1, queue_count() do
  local q, ids = queue(n), {}
  local stored, failure = pcall(store, q, at, ids)
  if not stored then
    -- The messages stay on the broker, and each new try would leave one more copy here.
    pcall(call_in_steps, 'HDEL', q.records, ids)
    pcall(call_in_steps, 'ZREM', q.due, ids)
    failures[#failures + 1] = { queue = n - 1, cause = failure }
  end
  at = at + 3 + args[at] + args[at + 1]
end

-- The receipt comes last, and says what is missing. Failing to write it can only cause a duplicate.
local report = #failures > 0 and cjson.encode(failures) or ''
redis.pcall('ZADD', RECEIPTS, whole(now), receipt .. report)
if #failures > 0 then return redis.error_reply('INCOMPLETE ' .. report) end
return { epoch, written, whole(last) }

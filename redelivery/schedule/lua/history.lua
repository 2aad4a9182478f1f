#!lua flags=allow-oom
-- Returns the epoch, which it sets the first time, and the writer's last sequence number before and after.
local writer, must_write = ARGV[1], ARGV[2] == 'true'
if must_write then call('HINCRBY', META, 'writes', 1) end
local epoch, written = history(writer)
return { epoch, written, written }

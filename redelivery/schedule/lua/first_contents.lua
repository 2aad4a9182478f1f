#!lua flags=allow-oom
-- Keeps the record ARGV[2] of the intake ARGV[1], unless it has one. A sidecar must be able to start on a full Redis.
call('HSETNX', KEYS[1], ARGV[1], ARGV[2])
return {}

package rig

// Damage puts a string in place of a key, until mend gives the key its value back.
func (r *Redis) Damage(key string) (mend func()) {
	r.t.Helper()
	const move = "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('RENAME', KEYS[1], KEYS[2]) end "
	aside := "aside:" + key
	r.Do("EVAL", move+"return redis.call('SET', KEYS[1], 'text')", 2, key, aside)
	return func() { r.Do("EVAL", "redis.call('DEL', KEYS[2]) "+move+"return 1", 2, aside, key) }
}

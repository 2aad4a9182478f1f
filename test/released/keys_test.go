package released

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"redeliver/test/rig"
)

// quoteLine writes a line of Go string literals, which keep every byte and leave text readable.
func quoteLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	return strings.Join(quoted, "\t") + "\n"
}

// readLines reads a file that quoteLine wrote.
func (s env) readLines(file string) (lines [][]string) {
	for line := range strings.Lines(string(s.read(file))) {
		var words []string
		for quoted := range strings.SplitSeq(strings.TrimSpace(line), "\t") {
			word, err := strconv.Unquote(quoted)
			s.Must(err)
			words = append(words, word)
		}
		lines = append(lines, words)
	}
	return lines
}

// dumpKeys returns the commands that make every key again.
func (s env) dumpKeys(redis *rig.Redis) string {
	ctx, client := s.Context(), redis.Client()
	var commands strings.Builder
	for _, key := range slices.Sorted(slices.Values(client.Keys(ctx, "*").Val())) {
		switch kind := client.Type(ctx, key).Val(); kind {
		case "hash":
			fields := client.HGetAll(ctx, key).Val()
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				commands.WriteString(quoteLine("HSET", key, field, fields[field]))
			}
		case "zset":
			for _, entry := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				score := strconv.FormatFloat(entry.Score, 'f', -1, 64)
				commands.WriteString(quoteLine("ZADD", key, score, entry.Member.(string)))
			}
		case "set":
			commands.WriteString(quoteLine(append([]string{"SADD", key}, client.SMembers(ctx, key).Val()...)...))
		default:
			s.Fatalf("%s is a %s", key, kind)
		}
	}
	return commands.String()
}

func (s env) restoreKeys(redis *rig.Redis) {
	pipeline := redis.Client().TxPipeline()
	for _, words := range s.readLines(keysFile) {
		command := make([]any, len(words))
		for i, word := range words {
			command[i] = word
		}
		pipeline.Do(s.Context(), command...)
	}
	_, err := pipeline.Exec(s.Context())
	s.Must(err)
}

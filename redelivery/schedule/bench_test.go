package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"redeliver/test/rig"
)

const benchSize = 1024

func onEachServer(b *testing.B, setting string, run func(*testing.B, fixture)) {
	rig.RequireServers(b)
	b.Run("system", func(b *testing.B) { run(b, connect(b, rig.StartRedis(b, rig.RedisSettings(setting)), Options{})) })
	b.Run("8", func(b *testing.B) {
		run(b, connect(b, rig.StartRedis(b, rig.RedisSettings(setting), rig.RedisWithWaitAOF()), Options{}))
	})
}

// figure is a number from INFO.
func (f fixture) figure(section, field string) float64 {
	value, err := strconv.ParseFloat(f.server.Client().InfoMap(f.t.Context(), section).Item(section, field), 64)
	check(f.t, err)
	return value
}

// BenchmarkStoreOne is the time for which one failure waits before it can be acknowledged.
func BenchmarkStoreOne(b *testing.B) {
	run := func(b *testing.B, f fixture) {
		message := strings.Repeat("x", benchSize)
		f.add(time.Hour, message)
		for b.Loop() {
			f.add(time.Hour, message)
		}
	}
	onEachServer(b, "appendfsync always", run)
	b.Run("8-everysec", func(b *testing.B) {
		run(b, connect(b, rig.StartRedis(b, rig.RedisWithWaitAOF(), rig.RedisSettings("appendfsync everysec")),
			Options{}))
	})
}

// BenchmarkMemory fills one queue an iteration with 1,000 records. -benchtime 1000x makes it a million.
func BenchmarkMemory(b *testing.B) {
	const perQueue = 1000
	for _, size := range []int{benchSize, benchSize + 200} { // a bare body, and one with headers
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			onEachServer(b, "appendonly no", func(b *testing.B, f fixture) {
				f = f.another(Options{Durability: None})
				before := f.figure("Memory", "used_memory")
				for queue := 0; b.Loop(); queue++ {
					f.store(slices.Repeat([]Entry{entry(fmt.Sprint("orders.", queue), time.Hour,
						strings.Repeat("x", size))}, perQueue)...)
				}
				b.ReportMetric((f.figure("Memory", "used_memory")-before)/float64(b.N*perQueue*size), "x-size")
			})
		})
	}
}

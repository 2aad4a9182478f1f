package requeue

import (
	"errors"
	"sync"
	"testing"

	"redeliver/dlq/transfer"
)

// contend has operators ask for the lock at once, over both protocols in turn, and returns the locks that they got.
func (s env) contend(operators int) []*transfer.Lock {
	var contending sync.WaitGroup
	locks, start := make(chan *transfer.Lock, operators), make(chan struct{})
	for n := range operators {
		operator := s
		if n%3 == 2 {
			operator.Protocol = map[string]string{"amqp": "stomp", "stomp": "amqp", "openwire": "amqp"}[s.Protocol]
		}
		client := operator.reader().Broker
		if _, err := client.Connect(s.Context()); err != nil {
			s.Fatal(err)
		}
		contending.Go(func() {
			<-start
			lock, _, err := transfer.Acquire(s.Context(), client, s.Hold())
			if err == nil {
				locks <- lock
			} else if !errors.Is(err, transfer.ErrLocked) {
				s.Error(err)
			}
		})
	}
	close(start)
	contending.Wait()
	close(locks)
	var won []*transfer.Lock
	for lock := range locks {
		won = append(won, lock)
	}
	return won
}

func TestOneOfThoseWhoStartAtOnceGetsTheLockAndItsNotes(t *testing.T) {
	onBoth(t, func(s env) {
		for round, operators := range []int{3, 5, 1} {
			locks := s.contend(operators)
			if len(locks) != 1 {
				s.Fatalf("%d of %d operators got the lock", len(locks), operators)
			}
			// The first holder leaves a note, and the second clears it.
			want(s, "whether the note is there", locks[0].Has("taking"), round == 1)
			var err error
			if round == 0 {
				err = locks[0].Note(s.Context(), "taking")
			} else {
				err = locks[0].ClearNotes(s.Context())
			}
			if err != nil {
				s.Fatal(err)
			}
			locks[0].Release()
		}
		if left := s.Judge.Browse(s, s.Hold()); len(left) > 0 {
			s.Errorf("a lone holder left %+v", left)
		}
	})
}

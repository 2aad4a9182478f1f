package broker

import (
	"context"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
)

// limitedConnector hangs up on a body over its limit, with the error that it is given.
type limitedConnector struct {
	Conn
	limit       int
	hangUp      error
	takesFiller bool
	hangUps     int
	// answers has the result for a body of each size that is not to be stored.
	answers  map[int]error
	stored   []int
	restarts atomic.Int32
}

type limitedSender struct {
	Sender
	connector *limitedConnector
	born      int32
	dead      bool
}

func (c *limitedConnector) Server() Server { return Server{} }

func (c *limitedConnector) Sender(context.Context) (Sender, error) {
	return &limitedSender{connector: c, born: c.restarts.Load()}, nil
}

func (s *limitedSender) Server() Server { return Server{} }
func (s *limitedSender) Alive() bool    { return !s.dead && s.born == s.connector.restarts.Load() }
func (s *limitedSender) Close()         { s.dead = true }

func (s *limitedSender) ProbeSize(context.Context, int) error {
	if s.connector.takesFiller {
		return nil
	}
	return s.connector.hangUp
}

func (s *limitedSender) Send(_ context.Context, _ string, messages []*Message, _ bool) []error {
	results := make([]error, len(messages))
	for i, message := range messages {
		if len(message.Body.Data) > s.connector.limit {
			s.dead = true
			s.connector.hangUps++
			FailUnanswered(results[i:], s.connector.hangUp)
			break
		}
		results[i] = s.connector.answers[len(message.Body.Data)]
		if results[i] == nil {
			s.connector.stored = append(s.connector.stored, len(message.Body.Data))
		}
	}
	return results
}

// sendingTo returns a function that sends bodies of the given sizes.
func sendingTo(t *testing.T, connector *limitedConnector) func(sizes ...int) []error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	open := func(_ context.Context, link Link) (Conn, error) { return connector, link.Close() }
	client := NewClient(Options{Driver: Driver{Open: open}, Endpoints: []Endpoint{{Address: listener.Addr().String()}}})
	t.Cleanup(client.Close)
	return func(sizes ...int) []error {
		var messages []*Message
		for _, size := range sizes {
			messages = append(messages, &Message{Body: Body{Data: make([]byte, size)}})
		}
		return client.Send(t.Context(), "orders", messages)
	}
}

func TestASizeLimitCostsOneConnectionAndLastsUntilARestart(t *testing.T) {
	connector := &limitedConnector{limit: 1000, hangUp: &HangUpError{}}
	send := sendingTo(t, connector)
	for range 2 {
		results := send(1, 2000, 2, 3000, 3)
		if FirstFailure(results) != nil || !IsUnsupported(results[1]) || !IsUnsupported(results[3]) {
			t.Fatal(results)
		}
	}
	// The first hang-up is blamed on the larger of the two.
	if connector.hangUps != 2 || !slices.Equal(connector.stored, []int{1, 2, 3, 1, 2, 3}) {
		t.Errorf("%d hang-ups, and stored %v", connector.hangUps, connector.stored)
	}
	connector.limit = 5000
	connector.restarts.Add(1)
	if err := send(3000)[0]; err != nil {
		t.Errorf("after the limit was raised: %v", err)
	}
}

func TestAHangUpThatFillerDoesNotRepeatIsNoSizeLimit(t *testing.T) {
	connector := &limitedConnector{limit: 1000, hangUp: &HangUpError{}, takesFiller: true}
	wantNoLimit(t, connector)
}

func TestALostConnectionIsNoSizeLimit(t *testing.T) {
	wantNoLimit(t, &limitedConnector{limit: 1000, hangUp: io.EOF})
}

func wantNoLimit(t *testing.T, connector *limitedConnector) {
	t.Helper()
	send := sendingTo(t, connector)
	if err := send(2000)[0]; err == nil || IsUnsupported(err) {
		t.Errorf("got %v", err)
	}
	connector.limit = 5000
	if err := send(2000)[0]; err != nil {
		t.Error(err)
	}
}

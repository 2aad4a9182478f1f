package broker

import (
	"io"
	"slices"
	"testing"
)

func TestOnlyARefusalOfTheQueueIsPassedOnToLaterSteps(t *testing.T) {
	one, all := &RefusedError{Reason: "filter", OneMessage: true}, &RefusedError{Reason: "forbidden"}
	for name, want := range map[string][]error{
		"one message":               {one, nil, nil},
		"each message of the step":  {one, one, nil},
		"the queue":                 {all, all, all},
		"a part of the step":        {nil, all, errNotSent},
		"one message, and the link": {one, io.EOF, io.EOF},
	} {
		connector := &limitedConnector{limit: transactionBytes, answers: map[int]error{1: want[0], 2: want[1]}}
		got := sendingTo(t, connector)(1, 2, transactionBytes)
		if !slices.Equal(got, want) || slices.Contains(connector.stored, transactionBytes) != (want[2] == nil) {
			t.Errorf("%s: got %v, and stored %v", name, got, connector.stored)
		}
	}
}

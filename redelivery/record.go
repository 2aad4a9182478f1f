package redelivery

import (
	"redeliver/broker"
	"redeliver/redelivery/schedule"
)

func (d Decision) entry() schedule.Entry {
	return schedule.Entry{Queue: d.Queue, Delay: d.Delay, Record: schedule.Record{
		Attempt: d.Retries + 1, FirstFailure: d.FirstFailure, Cause: d.Cause, Message: d.Message.Encode(),
	}}
}

// DecodeClaim returns the decision that a claimed record of queue was stored from. A record that cannot
// be read belongs in quarantine.
func DecodeClaim(queue string, claim schedule.Claim) (Decision, error) {
	if claim.Err != nil {
		return Decision{}, claim.Err
	}
	record := claim.Record
	message, err := broker.Decode(record.Message)
	return Decision{Queue: queue, Message: message, Retries: record.Attempt - 1, FirstFailure: record.FirstFailure, Cause: record.Cause}, err
}

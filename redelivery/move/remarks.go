package move

import (
	"context"
	"errors"
	"fmt"

	"redeliver/broker"
	"redeliver/dlq/transfer"
	"redeliver/redelivery/report"
)

// Remarks are sentences for the operator.
type Remarks struct {
	Notes []string `json:"notes"`
	// Problems say why the job is not done. There are none after a success.
	Problems []string `json:"problems"`
}

// Note adds a note.
func (r *Remarks) Note(text string) { r.Notes = append(r.Notes, text) }

// Problem adds a problem.
func (r *Remarks) Problem(text string) { r.Problems = append(r.Problems, text) }

// Review says what keeps a transfer from having done its job, apart from a work queue's held messages.
func (r *Remarks) Review(t *transfer.Transfer, outcome transfer.Outcome) {
	if outcome.Unsupported > 0 {
		driver, remedy := t.Broker.Driver(), "Instead"
		if driver.Alternative != "" {
			remedy = "Most of them can be moved with " + driver.Alternative + ". For the rest"
		}
		r.Problem(fmt.Sprintf("%s intact in %s, because %s cannot carry them unchanged. For one: %s. %s, "+
			"the broker's own web console moves or deletes a message whole, and `redeliver dlq show` gives the ids.",
			report.Messages(outcome.Unsupported, "stays", "stay"), t.Source, driver.Name, outcome.Problem, remedy))
	}
	if outcome.SetAside > 0 {
		r.Problem(DescribeSetAside(outcome.SetAside, t.Source))
	}
	if outcome.CutShort {
		r.Problem(fmt.Sprintf("The end of %s was not reached: the broker loads no more behind the "+
			"messages that stay. Over AMQP it goes on until its memory is full.", t.Source))
	}
	if held := outcome.Held; held != nil && *held > 0 && !t.WorkQueue && outcome.SetAside == 0 {
		r.Problem(fmt.Sprintf("%s in %s, held by another consumer. Stop it, then run this again.",
			report.Messages(*held, "stays", "stay"), t.Source))
	}
	if !outcome.Checked && (t.Limit == 0 || outcome.Moved < t.Limit) {
		r.Note(fmt.Sprintf("%s could not be browsed to its end, so the work stopped when the broker "+
			"had no more to send. With management that is checked.", t.Source))
	}
}

// Interruption words an error that ended a move.
func Interruption(err error) string {
	if errors.Is(err, context.Canceled) {
		return "Interrupted. Nothing is lost: the same command finishes the job."
	}
	if errors.Is(err, transfer.ErrLocked) {
		return "Nothing was moved: " + err.Error() + "."
	}
	return fmt.Sprintf("Stopped: %v.\nNothing is lost: once that is mended, the same command finishes the job.", err)
}

// ProtocolNotes says what this protocol may do to the messages that it moves.
func (m Mover) ProtocolNotes(server broker.Server) []string {
	var notes []string
	if driver := m.Broker.Driver(); driver.Alters != "" {
		notes = append(notes, fmt.Sprintf("Over %s %s. With %s, both are kept.",
			driver.Name, driver.Alters, driver.Alternative))
	}
	if server.Caveat != "" {
		notes = append(notes, server.Caveat)
	}
	if !server.AtomicMove {
		notes = append(notes,
			"If this is killed, the messages in hand may be duplicated. OriginalMessageId tells the copies.")
	}
	return notes
}

// DescribeSetAside is a sentence on the messages that reading a queue made the broker move.
func DescribeSetAside(count int, queue string) string {
	return transfer.DescribeSetAside(count, queue) + "."
}

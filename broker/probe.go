package broker

const (
	// ProbeMark is the property that tells a probe from every other message.
	ProbeMark = "RedeliverProbe"
	// Volatile ends the mark of a probe that is not persistent.
	Volatile = "-volatile"
)

// ProbeSelector selects the probes of one Conn.ProbeFailure.
func ProbeSelector(mark string) string { return ProbeMark + " IN " + QuoteList(mark, mark+Volatile) }

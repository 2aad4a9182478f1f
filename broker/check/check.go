// Package check has what a check of a server's set-up can find.
package check

// UnsafeError is a set-up under which messages would be lost or altered. Waiting does not mend it.
type UnsafeError struct {
	Problem string
	Fix     string
}

func (e *UnsafeError) Error() string { return e.Problem + "\n" + e.Fix }

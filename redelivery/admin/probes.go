// Package admin serves the sidecar's health, metrics and console over HTTP.
package admin

import (
	"fmt"
	"net/http"
	"strings"
)

// Probes answers /healthz for as long as the process lives, and /readyz while ready returns nil.
func Probes(ready func() error) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			text := "not ready: " + strings.Join(failing(err), "; ") + ". The log says why."
			http.Error(w, text, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	return mux
}

// failing names what fails and drops each cause: anyone may ask, and a server's answer can quote a password.
func failing(err error) (duties []string) {
	faults := []error{err}
	if joined, several := err.(interface{ Unwrap() []error }); several {
		faults = joined.Unwrap()
	}
	for _, fault := range faults {
		duty, _, _ := strings.Cut(fault.Error(), ":")
		duties = append(duties, duty)
	}
	return duties
}

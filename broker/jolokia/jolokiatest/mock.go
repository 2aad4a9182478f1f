// Package jolokiatest is a mock Jolokia for quick tests.
package jolokiatest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"redeliver/broker/jolokia"
)

// New serves the JSON value whose key is the longest part of a request's bean, operation and arguments, joined by
// spaces. With no such key, there is no such bean.
func New(t *testing.T, values map[string]string) *jolokia.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Mbean, Operation string
			Arguments        []string
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		question := request.Mbean + " " + request.Operation + " " + strings.Join(request.Arguments, " ")
		answer, longest := `{"status":404,"error_type":"javax.management.InstanceNotFoundException"}`, 0
		for part, value := range values {
			if len(part) > longest && strings.Contains(question, part) {
				answer, longest = `{"status":200,"value":`+value+`}`, len(part)
			}
		}
		_, _ = fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return jolokia.New(jolokia.Options{URLs: []string{server.URL}})[0]
}

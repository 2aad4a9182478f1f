package jolokia

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
)

const (
	maxAnswerBytes = 256 << 20
	whyForbidden   = "a stock Classic admits only the role admins, and only from its own host; " +
		"see conf/groups.properties and conf/jetty/jetty-security.xml. Artemis answers a wrong password so too"
)

// ErrDenied means that Jolokia was reached and turned the request down.
var ErrDenied = errors.New("access denied")

// ErrNoBean means that no MBean has the name.
var ErrNoBean = errors.New("no such MBean")

type request struct {
	Type      string   `json:"type"`
	Bean      string   `json:"mbean"`
	Attribute []string `json:"attribute,omitempty"`
	Operation string   `json:"operation,omitempty"`
	// Jolokia converts each to its parameter's type.
	Arguments []string `json:"arguments,omitempty"`
}

// Read returns attributes of one bean. It needs two names or more, since Jolokia gives a single value bare.
func Read[Attributes any](ctx context.Context, c *Client, bean string, names ...string) (Attributes, error) {
	return call[Attributes](ctx, c, request{Type: "read", Bean: bean, Attribute: names})
}

// Search returns attributes of the beans that a pattern matches, by object name.
func Search[Attrs any](ctx context.Context, c *Client, pattern string, names ...string) (map[string]Attrs, error) {
	found, err := Read[map[string]Attrs](ctx, c, pattern, names...)
	if errors.Is(err, ErrNoBean) {
		return nil, nil
	}
	return found, err
}

// Exec calls an operation.
func Exec[Result any](ctx context.Context, c *Client, bean, operation string, arguments ...string) (Result, error) {
	return call[Result](ctx, c, request{Type: "exec", Bean: bean, Operation: operation, Arguments: arguments})
}

// ObjectName is an MBean's name, which Jolokia writes as a string or within an object, by its version.
type ObjectName string

// UnmarshalJSON reads both forms.
func (n *ObjectName) UnmarshalJSON(data []byte) error {
	var wrapped struct{ ObjectName string }
	if json.Unmarshal(data, &wrapped) != nil {
		return json.Unmarshal(data, (*string)(n))
	}
	*n = ObjectName(wrapped.ObjectName)
	return nil
}

func call[Value any](ctx context.Context, c *Client, question request) (value Value, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("management at %s: %w", c.URL, err)
		}
	}()
	response, err := c.postWithinLimit(ctx, question)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	var answer struct {
		Status    int
		Value     json.RawMessage
		Error     string
		ErrorType string `json:"error_type"`
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return value, fmt.Errorf("the answer broke off: %w", err)
	}
	err = json.Unmarshal(mendEscapes(body), &answer)
	switch {
	case strings.Contains(answer.Error, "Origin") && answer.Status == http.StatusForbidden:
		return value, fmt.Errorf("%w: add <allow-origin>%s</allow-origin> under <cors> in jolokia-access.xml",
			ErrDenied, originOf(response.Request))
	case answer.Status == http.StatusForbidden:
		return value, fmt.Errorf("%w by the rules in jolokia-access.xml: %.300s", ErrDenied, answer.Error)
	case response.StatusCode == http.StatusUnauthorized:
		return value, fmt.Errorf("%w (%s): check the management username and password", ErrDenied, response.Status)
	case response.StatusCode == http.StatusForbidden:
		return value, fmt.Errorf("%w (%s): %s", ErrDenied, response.Status, whyForbidden)
	case err != nil || answer.Status == 0:
		return value, fmt.Errorf("the answer (%s) is not Jolokia's; "+
			"the path is usually /api/jolokia on Classic and /console/jolokia on Artemis", response.Status)
	case strings.HasSuffix(answer.ErrorType, ".InstanceNotFoundException"):
		return value, ErrNoBean
	case answer.Status != http.StatusOK:
		return value, fmt.Errorf("%.300s", answer.Error)
	case len(answer.Value) == 0:
		return value, nil
	}
	err = json.Unmarshal(answer.Value, &value)
	return value, err
}

var controlEscape = regexp.MustCompile(`\\(?:\\|u00[01][:-?])`)

// mendEscapes repairs Jolokia 2's JSON, which writes the digits a to f of a control character as : to ?.
func mendEscapes(body []byte) []byte {
	return controlEscape.ReplaceAllFunc(body, func(escape []byte) []byte {
		if last := len(escape) - 1; escape[last] != '\\' {
			escape[last] += 'a' - ':'
		}
		return escape
	})
}

// postWithinLimit waits out a limit on requests: a stock Classic takes 100 a second from a host, and does not run
// one that it turns away.
func (c *Client) postWithinLimit(ctx context.Context, question request) (*http.Response, error) {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		response, err := c.post(ctx, question)
		if err != nil || response.StatusCode != http.StatusTooManyRequests {
			return response, err
		}
		_ = response.Body.Close()
		if pause > dialTimeout {
			return nil, errors.New("it keeps answering " + response.Status)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Client) post(ctx context.Context, question request) (*http.Response, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	// Without the final slash, servlet containers answer with a redirect.
	url := strings.TrimRight(c.URL, "/") + "/"
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json; charset=utf-8")
	// Both brokers ship a policy that refuses a request with no origin.
	post.Header.Set("Origin", originOf(post))
	if c.options.Username != "" {
		post.SetBasicAuth(c.options.Username, c.options.Password)
	}
	response, err := c.http.Do(post)
	if err != nil {
		// The wrapper only repeats the URL.
		return nil, errors.Unwrap(err)
	}
	return response, nil
}

func originOf(r *http.Request) string { return r.URL.Scheme + "://" + r.URL.Host }

package artemis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"redeliver/broker"
)

// ManagementAddress is where Artemis takes questions about itself.
const ManagementAddress = "activemq.management"

const (
	// settingsLifetime is how long an address's settings are trusted.
	settingsLifetime = 5 * time.Second
	// stateLifetime is how long a queue's state after one send stands for its state before the next.
	stateLifetime = 100 * time.Millisecond
	// defaultLastValueKey counts on a last-value queue for a message that lacks the queue's own key.
	defaultLastValueKey = "_AMQ_LVQ_NAME"
)

// Request sends a question to ManagementAddress, and returns the answer.
type Request func(ctx context.Context, question *broker.Message) (*broker.Message, error)

// Management asks Artemis about itself over one messaging connection, with no need for Jolokia.
type Management struct {
	request Request
	// retypes is set if the protocol turns properties into strings.
	retypes bool
	known   map[string]AddressSettings
	since   time.Time
	// last is the queue of the latest send, as it was at lastSeen.
	last     queueState
	lastSeen time.Time
}

// NewManagement asks a first question, to learn whether the account may.
func NewManagement(ctx context.Context, request Request, retypes bool) (*Management, error) {
	m := &Management{request: request, retypes: retypes}
	if _, err := m.settings(ctx, ManagementAddress); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Management) settings(ctx context.Context, address string) (AddressSettings, error) {
	if time.Since(m.since) > settingsLifetime {
		m.known, m.since = map[string]AddressSettings{}, time.Now()
	}
	if settings, known := m.known[address]; known {
		return settings, nil
	}
	settings, err := call[AddressSettings](ctx, m, "broker", "getAddressSettingsAsJSON", jsonText(address))
	if err == nil {
		m.known[address] = settings
	}
	return settings, err
}

// operationError is Artemis's answer that it could not do what it was asked.
type operationError struct{ operation, reason string }

func (e *operationError) Error() string {
	return fmt.Sprintf("the broker's management failed at %s: %.300s", e.operation, e.reason)
}

// call runs a management operation whose result is JSON inside a string.
func call[Result any](
	ctx context.Context, m *Management, resource, operation string, arguments ...string,
) (result Result, err error) {
	text, err := m.text(ctx, resource, operation, arguments...)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		return result, fmt.Errorf("the broker's answer to %s: %w", operation, err)
	}
	return result, nil
}

// text runs a management operation whose result is a string or a number. Each argument is JSON.
func (m *Management) text(ctx context.Context, resource, operation string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	answer, err := m.request(ctx, newQuestion(resource, operation, arguments...))
	if err != nil {
		return "", fmt.Errorf("no answer from %s: %w", ManagementAddress, err)
	}
	if answer.Properties.Get("_AMQ_OperationSucceeded").Text != "true" {
		return "", &operationError{operation, string(answer.Body.Data)}
	}
	var results []json.RawMessage
	if json.Unmarshal(answer.Body.Data, &results) != nil || len(results) != 1 || string(results[0]) == "null" {
		return "", fmt.Errorf("the broker's answer to %s is not one result: %.100q", operation, answer.Body.Data)
	}
	var text string
	if json.Unmarshal(results[0], &text) != nil {
		text = string(results[0])
	}
	return text, nil
}

func jsonText(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// Sender is a broker.Sender that can request. Each one that a driver returns for Artemis is.
type Sender interface{ Management() *Management }

// Manage asks over one of a client's connections.
func Manage(ctx context.Context, client *broker.Client, job func(*Management) error) error {
	err := client.WithSender(ctx, func(sender broker.Sender) error {
		if managed, ok := sender.(Sender); ok {
			return job(managed.Management())
		}
		return broker.ErrUnavailable
	})
	if errors.Is(err, errCannotAsk) {
		return ErrManagementDenied
	}
	return err
}

// CurrentNumber has Artemis number a message: its answer to a question.
func (Dialect) CurrentNumber(ctx context.Context, client *broker.Client) (number int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, broker.SilenceLimit)
	defer cancel()
	err = Manage(ctx, client, func(m *Management) error {
		answer, err := m.request(ctx, newQuestion("broker", "getVersion"))
		if err == nil && answer.Number != "" {
			number, err = strconv.ParseInt(answer.Number, 10, 64)
		}
		return err
	})
	return number, err
}

func newQuestion(resource, operation string, arguments ...string) *broker.Message {
	question := &broker.Message{Priority: broker.DefaultPriority}
	question.Body = broker.Body{Kind: broker.TextBody, Data: []byte("[" + strings.Join(arguments, ",") + "]")}
	question.Properties.Set("_AMQ_ResourceName", broker.StringValue(resource))
	question.Properties.Set("_AMQ_OperationName", broker.StringValue(operation))
	return question
}

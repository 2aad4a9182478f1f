package config

import (
	"bytes"
	"crypto/rand"
	_ "embed"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

// Starter is what a starting configuration is written from.
type Starter struct {
	// Name may be empty, for a random one that no other installation has.
	Name          string
	Broker, Redis string
	// Queues may be empty, for an example queue.
	Queues    []string
	ByHandler bool
}

//go:embed starter.yaml.tmpl
var starterSource string

var (
	starterTemplate = template.Must(template.New("starter").Funcs(template.FuncMap{"scalar": scalar}).Parse(starterSource))
	plainScalar     = regexp.MustCompile(`^[A-Za-z]([\w./:+-]*\w)?$`)
)

func scalar(text string) string {
	if plainScalar.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}

// Render writes a commented configuration that Parse accepts, and says whether it holds a password.
func (s Starter) Render() (content []byte, secret bool, err error) {
	if s.Name == "" {
		s.Name = "retries-" + strings.ToLower(rand.Text()[:8])
	}
	if len(s.Queues) == 0 {
		s.Queues = []string{"orders"}
	}
	s.Queues = slices.Compact(slices.Sorted(slices.Values(s.Queues)))
	broker, _ := ParseBrokerURL(s.Broker) // Parse reports a fault below.
	var page bytes.Buffer
	err = starterTemplate.Execute(&page, struct {
		Starter
		Stomp, Qualified bool
	}{s, broker.NeedsConsent(), strings.Contains(strings.Join(s.Queues, " "), "::")})
	if err != nil {
		return nil, false, err
	}
	c, err := Parse("", page.Bytes())
	if faults, ok := errors.AsType[*Error](err); ok {
		// Lines would point into a file that is never written.
		var messages []error
		for _, problem := range faults.Problems {
			messages = append(messages, errors.New(problem.Message))
		}
		return nil, false, errors.Join(messages...)
	}
	return page.Bytes(), c.Broker.Password != "" || c.Redis.Password != "", nil
}

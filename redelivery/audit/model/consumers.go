package model

import (
	"regexp"
	"strings"
)

var queueEndpoint = regexp.MustCompile(`^(?:activemq\d?|amqp?|s?jms2?|artemis):(?://)?(?:queue:)?([\w.-]+)(?:\?|$)`)

// Consumers gathers what a file says about the routes and connections that its policies serve.
type Consumers struct {
	endpoints   []string
	Transacted  bool
	NonBlocking bool
}

// ConsumeFrom notes the endpoint of a route.
func (c *Consumers) ConsumeFrom(uri string) {
	c.endpoints = append(c.endpoints, uri)
	c.Transacted = c.Transacted || strings.Contains(uri, "transacted=true")
}

// Apply completes a file's declarations and drops those with nothing to report.
func (c *Consumers) Apply(declarations []*Declaration) []*Declaration {
	queues := map[string]bool{}
	var queue string
	for _, uri := range c.endpoints {
		if match := queueEndpoint.FindStringSubmatch(uri); match != nil {
			queue, queues[match[1]] = match[1], true
		}
	}
	var kept []*Declaration
	for _, d := range declarations {
		if d.Referenced || !d.SetsRetries() && !d.DeadLetterChannel {
			continue
		}
		d.Transacted = d.Transacted || c.Transacted
		d.NonBlocking = d.NonBlocking || c.NonBlocking
		if d.Product == Camel && len(queues) == 1 {
			d.Queue = queue
		}
		kept = append(kept, d)
	}
	return kept
}

package model

import (
	"strings"
	"unicode"
)

// Product is whose defaults and formula apply.
type Product string

// The products. ClassicClient waits in the consumer, ClassicPlugin in the broker.
const (
	Camel          Product = "Camel"
	ClassicClient  Product = "ActiveMQ Classic client"
	ClassicPlugin  Product = "ActiveMQ Classic redeliveryPlugin"
	Artemis        Product = "Artemis"
	Qpid           Product = "Qpid JMS"
	UnknownProduct Product = "unknown product"
)

// ClassicRetries is the default count of ActiveMQ Classic.
const ClassicRetries = 6

// Role is a role that a value plays, whatever a product calls it.
type Role int

// The roles. Those before UseOriginal concern retries.
const (
	Count Role = iota
	InitialDelay
	Delay
	BackOff
	Multiplier
	MaxDelay
	UseJitter
	JitterFactor
	JitterPercent
	DelayPattern
	Disabled
	Async
	// EarlierDelay is a Camel delay that was overridden after it had raised the cap.
	EarlierDelay
	RetryWhile
	PolicyRef
	UseOriginal
	DeadLetterURI
)

// The tables are keyed by folded names.
var (
	CamelNames = map[string]Role{
		"maximumredeliveries": Count, "redeliverydelay": Delay, "redeliverdelay": Delay,
		"useexponentialbackoff": BackOff, "backoffmultiplier": Multiplier, "maximumredeliverydelay": MaxDelay,
		"usecollisionavoidance": UseJitter, "collisionavoidancefactor": JitterFactor,
		"collisionavoidancepercent": JitterPercent, "delaypattern": DelayPattern,
		"retrywhile": RetryWhile, "retrywhileref": RetryWhile, "disableredelivery": Disabled,
		"asyncdelayedredelivery": Async, "redeliverypolicyref": PolicyRef,
		"useoriginalmessage": UseOriginal, "deadletteruri": DeadLetterURI,
	}
	ClassicNames = map[string]Role{
		"maximumredeliveries": Count, "initialredeliverydelay": InitialDelay, "redeliverydelay": Delay,
		"useexponentialbackoff": BackOff, "redeliveryuseexponentialbackoff": BackOff,
		"backoffmultiplier": Multiplier, "redeliverybackoffmultiplier": Multiplier,
		"maximumredeliverydelay": MaxDelay, "usecollisionavoidance": UseJitter,
		"collisionavoidancepercent": JitterPercent,
	}
	ArtemisNames = map[string]Role{
		"maxdeliveryattempts": Count, "redeliverydelay": Delay, "maxredeliverydelay": MaxDelay,
		"redeliverydelaymultiplier": Multiplier, "redeliverymultiplier": Multiplier,
		"redeliverycollisionavoidancefactor": JitterFactor,
	}
	qpidNames = map[string]Role{"maxredeliveries": Count}
)

// Role returns the role of one of the product's names.
func (p Product) Role(name string) (Role, bool) {
	names := ClassicNames
	switch p {
	case Camel:
		names = CamelNames
	case Artemis:
		names = ArtemisNames
	case Qpid:
		names = qpidNames
	}
	role, ok := names[Fold(name)]
	return role, ok
}

// Fold makes camelCase, kebab-case, dotted and environment spellings of a name equal.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == '.' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// ProductNamedIn returns the product that a folded text mentions, or "".
func ProductNamedIn(folded string) Product {
	switch {
	case strings.Contains(folded, "activemq"), strings.Contains(folded, "connectionfactory"):
		return ClassicClient
	case strings.Contains(folded, "camel"):
		return Camel
	}
	return ""
}

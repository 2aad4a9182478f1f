// Package model is what audit's readers find in a file: retry settings, with their values still as text.
package model

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Value is a value as a file has it: a literal, arithmetic, placeholders or an opaque part.
type Value struct {
	Place
	Name, Text string
	// OnlyCamel3 marks a flag that a method of Camel 3 switches on, and the same method of Camel 4 does not.
	OnlyCamel3 bool
	// RaisesCap marks a Camel delay that is set after the cap, which it raises to its own length.
	RaisesCap bool
}

// Declaration is one group of retry settings in a file.
type Declaration struct {
	Place
	Product Product
	Values  map[Role]Value
	// Inherits supplies the values that this one does not set.
	Inherits *Declaration
	// Handlers has the error handlers that an onException refines.
	Handlers []*Declaration
	Queue    string
	// Read has every value that was set, and Replaced those that a different one then overwrote.
	Read, Replaced []Value

	OnException       bool
	DeadLetterChannel bool
	Transacted        bool
	NonBlocking       bool
	// RuntimePolicy marks an object of Camel's RedeliveryPolicy class, as opposed to its DSL.
	RuntimePolicy bool
	// PolicyDefinition marks Camel's RedeliveryPolicyDefinition, whose methods switch nothing else on.
	PolicyDefinition bool
	// Unrelated marks an object whose settings have these names and are not about a consumer's retries.
	Unrelated bool
	// InsideFailover marks URL options that never reach the connection factory.
	InsideFailover bool
	// BareProperties marks keys that mean something only through the code that binds them.
	BareProperties bool
	// Referenced marks a policy that is reported through the handlers that use it.
	Referenced bool
}

// NewDeclaration starts a declaration with no values.
func NewDeclaration(product Product, at Place) *Declaration {
	return &Declaration{Place: at, Product: product, Values: map[Role]Value{}}
}

// Set records a value, if the product knows its name.
func (d *Declaration) Set(name, text string, at Place) {
	if role, ok := d.Product.Role(name); ok {
		d.SetRole(role, Value{Place: at, Name: name, Text: text})
	}
}

// SetRole records a value whose role is known.
func (d *Declaration) SetRole(role Role, value Value) {
	if earlier, again := d.Values[role]; again && earlier.Text != value.Text && role < RetryWhile {
		d.Replaced = append(d.Replaced, earlier)
	}
	d.Values[role], d.Read = value, append(d.Read, value)
}

// UsePolicy makes a Camel handler take its settings from a policy declared apart.
func (d *Declaration) UsePolicy(policy *Declaration) {
	delete(d.Values, PolicyRef)
	d.Inherits, policy.Referenced = policy, true
}

// SetsRetries is false for a handler that only says where failures go.
func (d *Declaration) SetsRetries() bool {
	for role := range d.Values {
		if role < UseOriginal {
			return true
		}
	}
	return d.Inherits != nil && d.Inherits.Referenced
}

// MaxInheritance also ends a cycle of references.
const MaxInheritance = 32

// Lineage returns the declarations that it inherits from, the furthest first, and then itself.
func (d *Declaration) Lineage() []*Declaration {
	var lineage []*Declaration
	for ; d != nil && len(lineage) < MaxInheritance && !slices.Contains(lineage, d); d = d.Inherits {
		lineage = append(lineage, d)
	}
	slices.Reverse(lineage)
	return lineage
}

// EffectiveValues returns its own values and those that it inherits. For Camel, see CamelValues.
func (d *Declaration) EffectiveValues() map[Role]Value {
	values := map[Role]Value{}
	for _, layer := range d.Lineage() {
		maps.Copy(values, layer.Values)
	}
	return values
}

var (
	camelClass = regexp.MustCompile(
		`^org\.apache\.camel\.[\w.]*(RedeliveryPolicy|ErrorHandler|DeadLetterChannel)(Builder|Definition)?$`)
	classicClass = regexp.MustCompile(
		`^org\.apache\.activemq\.(RedeliveryPolicy|ra\.ActiveMQ(ActivationSpec|ResourceAdapter))$`)
	artemisClass = regexp.MustCompile(`^org\.apache\.(activemq\.)?artemis\.[\w.]*\.AddressSettings$`)
)

// DeclarationOfClass starts a declaration if the class is one that holds retry settings.
func DeclarationOfClass(class string, at Place) *Declaration {
	switch {
	case !strings.HasPrefix(class, "org.apache."):
		return nil
	case strings.HasSuffix(class, "AggregationRepository"):
		d := NewDeclaration(Camel, at)
		d.Unrelated = true
		return d
	case camelClass.MatchString(class):
		d := NewDeclaration(Camel, at)
		d.DeadLetterChannel = strings.Contains(class, "DeadLetterChannel")
		d.RuntimePolicy = strings.HasSuffix(class, ".RedeliveryPolicy")
		d.PolicyDefinition = strings.HasSuffix(class, ".RedeliveryPolicyDefinition")
		d.Transacted = strings.Contains(class, "Transaction")
		return d
	case classicClass.MatchString(class):
		return NewDeclaration(ClassicClient, at)
	case artemisClass.MatchString(class):
		return NewDeclaration(Artemis, at)
	}
	return nil
}

// Package model is what audit's readers find in a file: retry settings, with their values still as text.
package model

import (
	"regexp"
	"strings"
)

// Value is a value as a file has it: a literal, arithmetic, placeholders or an opaque part.
type Value struct {
	Place
	Name, Text string
}

// Declaration is one group of retry settings in a file.
type Declaration struct {
	Place
	Product Product
	Values  map[Role]Value
	// Inherits supplies the values that this one does not set.
	Inherits *Declaration
	Queue    string

	DeadLetterChannel bool
	Transacted        bool
	NonBlocking       bool
	// RuntimePolicy marks an object of Camel's RedeliveryPolicy class, as opposed to its DSL.
	RuntimePolicy bool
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
		d.Values[role] = Value{at, name, text}
	}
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

// EffectiveValues returns its own values and those that it inherits.
func (d *Declaration) EffectiveValues() map[Role]Value {
	values := map[Role]Value{}
	for depth := 0; d != nil && depth < MaxInheritance; d, depth = d.Inherits, depth+1 {
		for role, value := range d.Values {
			if _, overridden := values[role]; !overridden {
				values[role] = value
			}
		}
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
	case camelClass.MatchString(class):
		d := NewDeclaration(Camel, at)
		d.DeadLetterChannel = strings.Contains(class, "DeadLetterChannel")
		d.RuntimePolicy = strings.HasSuffix(class, ".RedeliveryPolicy")
		d.Transacted = strings.Contains(class, "Transaction")
		return d
	case classicClass.MatchString(class):
		return NewDeclaration(ClassicClient, at)
	case artemisClass.MatchString(class):
		return NewDeclaration(Artemis, at)
	}
	return nil
}

package model

import "testing"

func TestArithmetic(t *testing.T) {
	for text, want := range map[string]float64{"5": 5, "7/2": 3, "(1+2)*1000": 3000, "0x10": 16, "1--1": 2} {
		if got, ok := Arithmetic(text); !ok || got != want {
			t.Errorf("%s: got %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "1/0", "delay", "1+"} {
		if got, ok := Arithmetic(text); ok {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestOwnValuesOverrideInheritedOnes(t *testing.T) {
	parent, child := NewDeclaration(Camel, Place{}), NewDeclaration(Camel, Place{})
	parent.Set("maximumRedeliveries", "1", Place{})
	parent.Set("redelivery-delay", "2", Place{})
	child.Set("MAXIMUM_REDELIVERIES", "3", Place{})
	child.Inherits, parent.Inherits = parent, child // even a cycle ends
	if got := child.EffectiveValues(); got[Count].Text != "3" || got[Delay].Text != "2" {
		t.Errorf("got %v", got)
	}
}

func TestURLOptionsInsideFailoverStandApart(t *testing.T) {
	const option = "?jms.redeliveryPolicy.maximumRedeliveries="
	found := FindURLs("# tcp://old"+option+"0\nfailover:(tcp://mq"+option+"1)"+option+"2", Place{Line: 1})
	if len(found) != 2 {
		t.Fatalf("found %d declarations, want 2", len(found))
	}
	inside, outside := found[0], found[1]
	if !inside.InsideFailover || outside.InsideFailover || outside.Values[Count].Text != "2" || outside.Line != 2 {
		t.Errorf("got %+v and %+v", inside, outside)
	}
}

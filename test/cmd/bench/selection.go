package main

import (
	"fmt"
	"slices"
	"strings"

	"redeliver/test/rig"
)

// contender is who does the work: the broker itself, or redeliver over a protocol.
type contender string

const (
	peer     contender = "peer"
	openwire contender = "openwire"
	amqp     contender = "amqp"
	stomp    contender = "stomp"
	// alone does the work that needs no broker.
	alone contender = "-"
)

var allContenders = []contender{peer, openwire, amqp, stomp}

// headline names the scenarios that have a target against the peer.
const headline = "headline"

// selection is what -only asks for.
type selection struct {
	names      []string // of scenarios; none means all
	contenders []contender
	brokers    []rig.Kind
}

func choices() string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return fmt.Sprintf("scenarios: %s, or %s for the first four\ncontenders: %v\nbrokers: %v (default %s and %s)",
		strings.Join(names, " "), headline, allContenders, rig.Kinds, rig.Classic6, rig.Artemis)
}

func parseSelection(only string) (selection, error) {
	var s selection
	for _, name := range strings.FieldsFunc(only, func(r rune) bool { return r == ',' || r == ' ' }) {
		switch {
		case name == headline:
			for _, first := range scenarios[:4] {
				s.names = append(s.names, first.name)
			}
		case slices.ContainsFunc(scenarios, func(known scenario) bool { return known.name == name }):
			s.names = append(s.names, name)
		case slices.Contains(allContenders, contender(name)):
			s.contenders = append(s.contenders, contender(name))
		case slices.Contains(rig.Kinds, rig.Kind(name)):
			s.brokers = append(s.brokers, rig.Kind(name))
		default:
			return s, fmt.Errorf("-only: nothing is called %q\n%s", name, choices())
		}
	}
	if s.contenders == nil {
		s.contenders = allContenders
	}
	if s.brokers == nil {
		s.brokers = []rig.Kind{rig.Classic6, rig.Artemis}
	}
	if !slices.ContainsFunc(s.brokers, func(kind rig.Kind) bool { return s.scenariosOn(kind) != nil }) {
		return s, fmt.Errorf("-only %s: no scenario runs with those contenders and brokers", only)
	}
	return s, nil
}

func (s selection) scenariosOn(kind rig.Kind) (chosen []scenario) {
	for _, candidate := range scenarios {
		suits := kind != rig.Artemis || candidate.artemisToo
		if candidate.brokerless {
			// It runs once, and when only Artemis is asked for, only by name.
			suits = kind == s.brokers[0] && (suits || s.names != nil)
		}
		if suits && (s.names == nil || slices.Contains(s.names, candidate.name)) && len(s.contendersOf(kind, candidate)) > 0 {
			chosen = append(chosen, candidate)
		}
	}
	return chosen
}

func (s selection) contendersOf(kind rig.Kind, candidate scenario) []contender {
	if candidate.brokerless {
		return []contender{alone}
	}
	return slices.DeleteFunc(slices.Clone(s.contenders), func(who contender) bool {
		if who == peer {
			return candidate.peerless
		}
		return !slices.Contains(rig.Protocols(kind), string(who))
	})
}

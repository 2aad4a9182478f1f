// Package config turns a configuration file into checked values. It reports every fault in one
// run, each with its line, and never shows a password.
package config

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"time"

	"redeliver/redelivery/policy"
)

// DefaultListen is where health, metrics and the console are served unless listen says otherwise.
const DefaultListen = "127.0.0.1:9750"

// Config is a checked configuration.
type Config struct {
	Name   string
	Broker Broker
	Redis  Redis
	Layout policy.Layout
	// ByHandler means that consumers send their failures to the intake. Otherwise the broker does, on a rollback.
	ByHandler    bool
	DelayCeiling time.Duration
	Listen       string
	ConsoleToken string `json:"-"`
	Queues       *policy.Set
}

// Load reads and checks a file. Faults in its content come back as an *Error.
func Load(path string) (*Config, error) {
	content, err := ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return Parse(path, content)
}

// Parse is Load for content already read. Relative file names in it start from path's directory.
func Parse(path string, content []byte) (*Config, error) {
	return readDocument(path, content, readConfig)
}

// readDocument returns what read makes of a file, or else all of the file's faults.
func readDocument[T any](path string, content []byte, read func(root value) *T) (result *T, err error) {
	r := &reader{path: path}
	if root, ok := r.document(content); ok {
		result = read(root)
	}
	if len(r.problems) == 0 {
		return result, nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return nil, &Error{Path: path, Problems: slices.Compact(r.problems)}
}

func readConfig(root value) *Config {
	top := root.section("name", "broker", "redis", "failures", "intake", "shared_intake", "dead_letter",
		"delay_ceiling", "listen", "console_token", "console_token_file", "defaults", "queues")
	c := &Config{
		Name:         readName(top.require("name", "name: shop")),
		Broker:       readBroker(top.require("broker", "broker: {url: tcp://localhost:61616}")),
		Redis:        readRedis(top.require("redis", "redis: {url: redis://localhost:6379/0}")),
		Layout:       readLayout(top),
		ByHandler:    readFailures(top),
		DelayCeiling: readCeiling(top.get("delay_ceiling")),
		Listen:       readListen(top.get("listen")),
		ConsoleToken: readSecret(top, "console_token"),
	}
	c.Queues = readQueues(top, c.Layout, c.DelayCeiling)
	return c
}

// A name goes between the braces of a Redis hash tag and into key patterns.
var validName = regexp.MustCompile(`^[\pL\pN_.-]{1,100}$`)

func readName(v value) string {
	name, ok := v.text()
	if ok && !validName.MatchString(name) {
		v.fail(fmt.Sprintf("%q must be 1 to 100 letters, digits, dots, hyphens or underscores", name))
	}
	return name
}

func readListen(v value) string {
	address, ok := v.text()
	if !ok {
		return DefaultListen
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		v.fail(fmt.Sprintf("%q is not a host and port such as %s", address, DefaultListen))
	}
	return address
}

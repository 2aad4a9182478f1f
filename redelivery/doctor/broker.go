package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/broker/probe"
)

func (e *examination) checkBroker(ctx context.Context, checks *check.List) (connected bool) {
	if !checks.Run(ctx, "connection", e.checkConnection) {
		return false
	}
	advice := e.Server.Advice()
	checks.Run(ctx, "management", e.checkManagement)
	canSend := checks.Run(ctx, "protocol", e.checkProtocol)
	checks.Add("intake", unsafeOr(e.Rules.CheckIntake(e.Server), "the origin of a failure can be told"))
	if advice.SendGuard != "" {
		guard := func(ctx context.Context) check.Check { return e.checkSending(ctx, advice.SendGuard) }
		canSend = checks.Run(ctx, "send guard", guard) && canSend
	}
	canProbe := checks.Run(ctx, "round trip", func(ctx context.Context) check.Check {
		if !canSend {
			return check.Skip("the checks above must pass first", "")
		}
		return e.checkRoundTrip(ctx)
	})
	e.Server.CheckBroker(ctx, e.SetUp, canProbe, checks)
	const unseen = "their settings cannot be seen from here; `redeliver audit` reads their source"
	if e.ByHandler {
		advice.Consumers = "the file from `redeliver init --handler`, and no retries of their own"
	}
	checks.Add("consumers", check.Skip(unseen, advice.Consumers))
	return true
}

func (e *examination) checkConnection(ctx context.Context) check.Check {
	server, err := e.Broker.Identify(ctx)
	if errors.Is(err, broker.ErrLogin) {
		return check.Fail(err.Error(), "broker:\n  username: ${BROKER_USER}\n  password: ${BROKER_PASSWORD}")
	}
	if err != nil {
		const fix = "check broker.url and broker.tls, and that the broker has a connector for "
		return check.Fail(err.Error(), fix+e.Broker.Driver().Name)
	}
	e.Server = server
	return check.Pass(fmt.Sprintf("logged in to %s over %s", server.Name(), e.Broker.Driver().Name))
}

func (e *examination) checkManagement(ctx context.Context) check.Check {
	fix := "broker:\n  management: http://HOST:8161" + e.Server.Advice().ManagementPath
	if !e.Broker.Managed() {
		const detail = "not configured, so stalls are not seen, and messages that cannot be carried stay in the intake"
		return check.Skip(detail, fix)
	}
	admin := e.Broker.Admin(ctx)
	dialect, err := admin.Dialect()
	if err != nil {
		return check.Fail(err.Error(), fix)
	}
	if dialect != e.Server.Dialect {
		return check.Fail("it belongs to another broker, which is "+dialect.Name(), fix)
	}
	stats, err := admin.Queues(ctx)
	if err != nil {
		return check.Fail(err.Error(), fix)
	}
	e.Stats = stats
	return check.Pass(fmt.Sprintf("Jolokia shows %d queues", len(stats)))
}

func (e *examination) checkProtocol(ctx context.Context) check.Check {
	driver := e.Broker.Driver()
	detail := driver.Name + " keeps message and property types"
	if driver.Alters != "" {
		if !e.AcceptStompLimits {
			return check.Fail("over "+driver.Name+" "+driver.Alters,
				"Use "+driver.Alternative+", or accept that:\nbroker:\n  accept_stomp_limits: true")
		}
		detail = driver.Name + "'s limits are accepted"
	}
	if e.Server.Advice().SendGuard != "" {
		return check.Pass(detail)
	}
	return e.checkSending(ctx, detail)
}

func (e *examination) checkSending(ctx context.Context, detail string) check.Check {
	_, err := e.Broker.Connect(ctx)
	return unsafeOr(err, detail)
}

func unsafeOr(err error, detail string) check.Check {
	if unsafe, is := errors.AsType[*check.UnsafeError](err); is {
		return check.Fail(unsafe.Problem, unsafe.Fix)
	}
	if err != nil {
		return check.Fail(err.Error(), "the account must be allowed temporary queues; see docs/doctor.md")
	}
	return check.Pass(detail)
}

func (e *examination) checkRoundTrip(ctx context.Context) check.Check {
	text, binary := probe.New(), probe.New()
	textMark, binaryMark := probe.Mark(text), probe.Mark(binary)
	binary.Body = broker.Body{Kind: broker.BytesBody, Data: []byte{0, 0xff, '\n', 0x80}}
	if e.Broker.Driver().Alters == "" {
		text.Properties.Set("number", broker.IntValue(7))
	}
	if err := errors.Join(e.Broker.Send(ctx, Scratch, []*broker.Message{text, binary})...); err != nil {
		return probe.Trouble(e.Server, err, Scratch)
	}
	seen, err := probe.Collect(ctx, e.Broker.Consume, Scratch, binaryMark, textMark)
	if err == nil && seen[textMark] == nil {
		var later map[string]*broker.Message
		later, err = probe.Collect(ctx, e.Broker.Consume, Scratch, textMark)
		seen[textMark] = later[textMark]
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return check.Fail("the broker accepted probes for "+Scratch+", and did not deliver them",
			"declare "+Scratch+" as an ordinary queue that no wildcard consumer reads")
	case err != nil:
		return probe.Trouble(e.Server, err, Scratch)
	case !same(text, seen[textMark]) || !same(binary, seen[binaryMark]):
		return check.Fail("a probe came back changed",
			"look for a broker plugin, interceptor or transformer that rewrites messages")
	}
	return check.Pass("a text and a bytes probe came back unchanged through " + Scratch)
}

func same(sent, got *broker.Message) bool {
	changed := func(p broker.Property) bool { return got.Properties.Get(p.Name) != p.Value }
	return sent.Body.Kind == got.Body.Kind && bytes.Equal(sent.Body.Data, got.Body.Data) &&
		sent.Priority == got.Priority && sent.CorrelationID == got.CorrelationID &&
		!slices.ContainsFunc(sent.Properties, changed)
}

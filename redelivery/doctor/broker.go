package doctor

import (
	"context"
	"errors"
	"fmt"

	"redeliver/broker"
)

func (v *visit) checkBroker(ctx context.Context, c *checks) (connected bool) {
	if !c.run(ctx, "connection", v.checkConnection) {
		return false
	}
	c.run(ctx, "management", v.checkManagement)
	canSend := c.run(ctx, "protocol", v.checkProtocol)
	c.add("intake", unsafeOr(v.Rules.CheckIntake(v.server), "the origin of a failure can be told"))
	if v.server.Dialect == artemisDialect {
		canSend = c.run(ctx, "send guard", func(ctx context.Context) Check {
			return v.checkSending(ctx, "the sidecar can ask whether a queue would drop a retry")
		}) && canSend
	}
	canProbe := false
	if canSend {
		canProbe = c.run(ctx, "round trip", v.checkRoundTrip)
	} else {
		c.add("round trip", notChecked("the checks above must pass first", ""))
	}
	switch {
	case v.server.Dialect == classicDialect:
		v.checkClassicFailures(ctx, c, canProbe)
	case v.onBroker == nil && canProbe && v.Rules.Layout.SharedIntake == "":
		c.run(ctx, "delivery limit", v.probeDeliveryLimit)
	}
	c.add("consumers", notChecked("their settings cannot be seen from here; `redeliver audit` reads their source", consumerFix[v.server.Dialect]))
	return true
}

func (v *visit) checkConnection(ctx context.Context) Check {
	var err error
	if v.server, err = v.Broker.Identify(ctx); errors.Is(err, broker.ErrLogin) {
		return failed(err.Error(), "broker:\n  username: ${BROKER_USER}\n  password: ${BROKER_PASSWORD}")
	} else if err != nil {
		return failed(err.Error(), "check broker.url and broker.tls, and that the broker has a connector for "+v.Broker.Driver().Name)
	}
	return ok(fmt.Sprintf("logged in to %s over %s", v.server.Name(), v.Broker.Driver().Name))
}

func (v *visit) checkManagement(ctx context.Context) Check {
	if !v.Broker.Managed() {
		return notChecked("not configured, so stalls are not seen, and messages that cannot be carried stay in the intake", managementFix[v.server.Dialect])
	}
	flavor, err := v.Broker.Admin(ctx).Dialect()
	if err == nil && flavor != v.server.Dialect {
		err = fmt.Errorf("it belongs to another broker, which is %s", flavor.Name())
	}
	if err == nil {
		v.onBroker, err = v.Broker.Admin(ctx).Queues(ctx)
	}
	if err != nil {
		v.onBroker = nil
		return failed(err.Error(), managementFix[v.server.Dialect])
	}
	return ok(fmt.Sprintf("Jolokia shows %d queues", len(v.onBroker)))
}

func (v *visit) checkProtocol(ctx context.Context) Check {
	detail := "AMQP keeps message and property types"
	if v.Broker.Driver().Name == "STOMP" {
		if !v.AcceptStompLimits {
			return failed("over STOMP every property becomes a string, and only text and bytes bodies can be retried",
				"Use an amqp:// URL, or accept that:\nbroker:\n  accept_stomp_limits: true")
		}
		detail = "STOMP's limits are accepted"
	}
	if v.server.Dialect == artemisDialect {
		return ok(detail)
	}
	return v.checkSending(ctx, detail)
}

func (v *visit) checkSending(ctx context.Context, detail string) Check {
	_, err := v.Broker.Connect(ctx)
	return unsafeOr(err, detail)
}

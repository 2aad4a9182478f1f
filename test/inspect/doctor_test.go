package inspect

import (
	"fmt"
	"strings"
	"testing"

	"redeliver/broker/check"
	"redeliver/redelivery/doctor"
	"redeliver/test/rig"
)

type diagnosis struct {
	*testing.T
	doctor.Report
}

func diagnose(t *testing.T, s setUp, exit int) diagnosis {
	t.Helper()
	result := s.run(t, "doctor", "--json")
	if result.Exit != exit {
		t.Fatalf("want exit %d, got %s", exit, result)
	}
	return diagnosis{t, decode[doctor.Report](t, result.Stdout)}
}

// has finds the check of a queue, or of "broker" or "redis", and each text in its detail or fix.
func (d diagnosis) has(subject, name string, status check.Status, texts ...string) {
	d.Helper()
	for _, c := range d.Checks {
		if c.Name != name || c.Queue != subject && c.Subject != subject {
			continue
		}
		if c.Status != status || status == check.Failed && c.Fix == "" {
			d.Errorf("want %s, got %+v", status, c)
		}
		for _, text := range texts {
			if !strings.Contains(c.Detail+c.Fix, text) {
				d.Errorf("%q is not in %+v", text, c)
			}
		}
		return
	}
	d.Errorf("no check %q of %s in %+v", name, subject, d.Checks)
}

func TestDoctorPassesTheSetUpOfDeployAndTouchesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, b *rig.Broker, protocol string) {
		queue := rig.NewQueue()
		theirs := []string{queue, "RETRY." + queue, "DEAD." + queue}
		for _, name := range theirs {
			b.Judge().Send(t, name, rig.Text("the user's"))
		}
		s := setUp{url: b.URL(protocol), management: rig.AsAdmin(b.JolokiaURL), redis: rig.StartRedis(t), queues: "{" + queue + ": {}}"}
		d := diagnose(t, s, 0)
		d.has("broker", "round trip", check.OK)
		d.has("redis", "eviction", check.OK)
		for _, name := range []string{"dead-lettering", "rights", "strays"} {
			d.has(queue, name, check.OK)
		}
		if b.Kind != rig.Artemis {
			d.has(queue, "intake cache", check.OK)
		}
		s.management = ""
		if d = diagnose(t, s, 0); b.Kind == rig.Artemis {
			d.has("broker", "delivery limit", check.OK)
			d.has(queue, "address settings", check.NotChecked)
		} else {
			d.has("broker", "dead-lettering", check.OK)
			d.has("broker", "non-persistent failures", check.OK)
		}
		for _, name := range theirs {
			if count, m := b.Count(t, name), b.Judge().Receive(t, name, 1)[0]; count != 1 || m.Redelivered {
				t.Errorf("%s holds %d, first %+v", name, count, m)
			}
		}
	})
}

func TestDoctorFindsFaultsInTheConfiguration(t *testing.T) {
	t.Parallel()
	b := rig.SharedBroker(t, rig.Classic6)
	s := setUp{
		url: b.NativeURL, management: strings.Replace(rig.AsAdmin(b.JolokiaURL), rig.AdminPassword, "wrong", 1), queues: "{orders: {}}", more: "shared_intake: ActiveMQ.DLQ",
		redis: rig.StartRedis(t, rig.RedisSettings("appendonly no", "maxmemory-policy allkeys-lru")),
	}
	d := diagnose(t, s, 1)
	d.has("broker", "protocol", check.Failed, "transport.transformer=jms")
	d.has("broker", "intake", check.Failed, "shared_intake cannot work")
	d.has("broker", "management", check.Failed, "username and password")
	d.has("redis", "eviction", check.Failed, "noeviction")
	d.has("redis", "append-only file", check.Failed, "appendonly yes")

	s.url = "amqp://" + rig.Loopback(rig.FreePort(t))
	expect(t, s.run(t, "doctor"), 1, "FAILED       connection", "queue orders\n  not checked")
}

func TestDoctorFindsACacheOnTheIntake(t *testing.T) {
	t.Parallel()
	b, queue := rig.SharedBroker(t, rig.Classic6), rig.NewQueue()
	b.Judge().Send(t, "CACHED."+queue, rig.Text("a failure"))
	s := setUp{url: b.AMQPURL, management: rig.AsAdmin(b.JolokiaURL), redis: rig.StartRedis(t), queues: "{" + queue + ": {}}", more: `intake: "CACHED.{queue}"`}
	diagnose(t, s, 1).has(queue, "intake cache", check.Failed, `<policyEntry queue="CACHED.>" useCache="false"`)
}

func TestDoctorFindsARedeliveryPlugin(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	b := rig.StartBroker(t, rig.Classic6, rig.WithRedeliveryPlugin(`initialRedeliveryDelay="60000" redeliveryDelay="60000" maximumRedeliveries="3"`))
	for _, protocol := range rig.Protocols(b.Kind) {
		d := diagnose(t, setUp{url: b.URL(protocol), redis: rig.StartRedis(t), queues: "{orders: {}}"}, 1)
		d.has("broker", "dead-lettering", check.Failed, "Remove <redeliveryPlugin>")
	}
}

// The accounts of docs/doctor.md, and one that may do nothing.
var (
	sidecarUser = rig.User{Name: "sidecar", Password: "s3cret", Asks: true, Rights: map[string]rig.Right{
		"orders": rig.Write, "RETRY.orders": rig.Read | rig.Create, "DEAD.orders": rig.Write | rig.Create,
	}}
	operator = rig.User{Name: "operator", Password: "s3cret", Asks: true, Rights: map[string]rig.Right{
		"orders": rig.Read | rig.Write, "RETRY.orders": rig.Read, "DEAD.orders": rig.Read | rig.Write, "HOLD.>": rig.All,
		doctor.Scratch: rig.All, "RETRY." + doctor.Scratch: rig.All,
	}}
	nobody = rig.User{Name: "nobody", Password: "s3cret"}
	admin  = rig.User{Name: rig.AdminUser, Password: rig.AdminPassword}
)

// checkRights shows that the documented rights are enough, and that doctor names each one that is missing.
func checkRights(t *testing.T, b *rig.Broker) {
	b.Judge().Consume(t, rig.ConsumerOptions{Queue: "orders", FailFirst: rig.Always})
	for i, protocol := range rig.Protocols(b.Kind) {
		s := setUp{url: b.URL(protocol), user: sidecarUser, redis: rig.StartRedis(t), queues: "{orders: {delays: [10ms], max_retries: 1}}"}
		sidecar := rig.StartSidecar(t, s.yaml())
		b.Judge().Send(t, "orders", rig.Text("poison"))
		b.AwaitCount(t, "DEAD.orders", i+1)
		sidecar.Stop()
		d := diagnose(t, s, 0)
		d.has("orders", "rights", check.OK)
		d.has("broker", "round trip", check.NotChecked, doctor.Scratch)

		s.user = nobody
		d = diagnose(t, s, 1)
		d.has("orders", "rights", check.Failed, "may not read RETRY.orders", "may not send to orders", "may not send to DEAD.orders")
		if b.Kind == rig.Artemis {
			d.has("broker", "send guard", check.Failed, `<security-setting match="activemq.management">`)
		}
		s.user.Password = "wrong"
		diagnose(t, s, 1).has("broker", "connection", check.Failed, "refused the login")
	}
	s := setUp{url: b.AMQPURL, user: operator, redis: rig.StartRedis(t), queues: "{orders: {}}"}
	expect(t, s.run(t, "dlq", "list", "orders"), 0, fmt.Sprint(len(rig.Protocols(b.Kind)), " messages"), "exhausted")
	// Both brokers are set up wrongly for the scratch queue, which this account can find out.
	d := diagnose(t, s, 1)
	if d.has("broker", "round trip", check.OK); b.Kind == rig.Artemis {
		d.has("broker", "delivery limit", check.Failed, "after 10 deliveries")
	}
	expect(t, s.run(t, "requeue", "orders", "--from", "dead", "--limit", "1", "--yes"), 0)
	b.AwaitCount(t, "RETRY.orders", 1)
	s.user = nobody
	expect(t, s.run(t, "dlq", "list", "orders"), 1, "refused")
}

func TestOnClassicSetUpForOneQueueOnly(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	b := rig.StartBroker(t, rig.Classic6, rig.WithUsers(sidecarUser, operator, nobody), rig.WithJolokia(), rig.WithTLS(),
		rig.ReplaceXML(`<policyEntry queue=">">`, `<policyEntry queue="orders">`))
	checkRights(t, b)

	b.Judge().Consume(t, rig.ConsumerOptions{Queue: "billing", FailFirst: rig.Always})
	before := b.Count(t, "ActiveMQ.DLQ")
	b.Judge().SendNumbered(t, "billing", rig.Numbered{Count: 3})
	b.AwaitCount(t, "ActiveMQ.DLQ", before+3)
	for _, protocol := range rig.Protocols(b.Kind) {
		d := diagnose(t, setUp{url: b.URL(protocol), user: admin, redis: rig.StartRedis(t), queues: "{orders: {}, billing: {}}"}, 1)
		d.has("broker", "dead-lettering", check.Failed, "went to ActiveMQ.DLQ", `queuePrefix="RETRY."`)
		d.has("broker", "non-persistent failures", check.Failed, `processNonPersistent="true"`)
		d.has("billing", "strays", check.Failed, "3 of its failures are in ActiveMQ.DLQ", `<policyEntry queue="billing">`)
		d.has("orders", "strays", check.OK)
	}
	if count := b.Count(t, "ActiveMQ.DLQ"); count != before+3 {
		t.Errorf("doctor left ActiveMQ.DLQ with %d messages, not %d", count, before+3)
	}

	// TLS and a list of URLs, for the broker and for Jolokia.
	flags := []string{"dlq", "list", "orders", "--broker", "amqps://" + rig.Loopback(rig.FreePort(t)) + "," + b.AMQPSURL, "--management", b.JolokiaURL,
		"--username", admin.Name, "--password", admin.Password, "--cert-file", b.PKI.ClientCert, "--key-file", b.PKI.ClientKey}
	expect(t, rig.RunCLI(t, flags...), 1, "certificate")
	expect(t, rig.RunCLI(t, append(flags, "--ca-file", b.PKI.CA)...), 0, "2 messages in DEAD.orders")
}

func TestOnArtemisSetUpWrongly(t *testing.T) {
	rig.RequireServers(t)
	t.Parallel()
	settings := ""
	for match, content := range map[string]string{
		"RETRY.limited":           "<max-delivery-attempts>10</max-delivery-attempts>",
		"RETRY." + doctor.Scratch: "<max-delivery-attempts>10</max-delivery-attempts>",
		"RETRY.picky":             "<dead-letter-address>nowhere</dead-letter-address>",
		"DEAD.expiring":           "<expiry-delay>60000</expiry-delay>",
		"DEAD.dropping":           "<address-full-policy>DROP</address-full-policy>",
		"DEAD.diskless":           "<disk-full-policy>DROP</disk-full-policy>",
		"undeclared":              "<dead-letter-address>RETRY.undeclared</dead-letter-address>",
		"stock":                   "<max-delivery-attempts>1</max-delivery-attempts>",
	} {
		settings += fmt.Sprintf("<address-setting match=%q>%s</address-setting>", match, content)
	}
	b := rig.StartBroker(t, rig.Artemis, rig.WithUsers(sidecarUser, operator, nobody), rig.WithJolokia(),
		rig.ReplaceXML("</address-settings>", settings+"</address-settings>"),
		rig.ReplaceXML("</addresses>", `<address name="fanout"><multicast><queue name="fanout"/></multicast></address>
			<address name="picky"><anycast><queue name="picky"><filter string="AMQSize = 1"/></queue></anycast></address></addresses>`))
	checkRights(t, b)

	b.Judge().Consume(t, rig.ConsumerOptions{Queue: "stock", FailFirst: rig.Always})
	b.Judge().Send(t, "stock", rig.Text("poison"))
	rig.Eventually(t, "the failure to reach DLQ", func() bool { return b.Stats(t, "stock").Enqueued == 1 && b.Count(t, "stock") == 0 })
	s := setUp{
		url: b.AMQPURL, management: b.JolokiaURL, user: admin, redis: rig.StartRedis(t),
		queues: "{orders: {}, limited: {}, expiring: {}, dropping: {}, diskless: {}, undeclared: {}, stock: {}, fanout: {}, picky: {}}",
	}
	b.Judge().Send(t, "RETRY.picky", rig.Text("makes the queue"))
	d := diagnose(t, s, 1)
	for _, name := range []string{"dead-lettering", "delivery limit", "dropped sends", "unconvertible messages"} {
		d.has("orders", name, check.OK)
	}
	d.has("broker", "send guard", check.OK)
	d.has("picky", "unconvertible messages", check.Failed, "UNCONVERTIBLE")
	d.has("limited", "delivery limit", check.Failed, "after 10 deliveries", "<max-delivery-attempts>-1<")
	d.has("expiring", "delivery limit", check.Failed, "made to expire")
	d.has("dropping", "dropped sends", check.Failed, "<address-full-policy>PAGE<")
	d.has("diskless", "dropped sends", check.Failed, "<disk-full-policy>BLOCK<")
	d.has("fanout", "dropped sends", check.Failed, "multicast")
	d.has("picky", "dropped sends", check.Failed, "AMQSize = 1")
	d.has("undeclared", "dead-lettering", check.Failed, "RETRY.undeclared has no queue")
	d.has("stock", "dead-lettering", check.Failed, "go to DLQ", "<dead-letter-address>RETRY.stock<")
	d.has("stock", "strays", check.Failed, "1 of its failures")

	s = setUp{url: b.STOMPURL, user: admin, redis: s.redis, queues: `{"mail.>": {}}`}
	d = diagnose(t, s, 1)
	d.has("broker", "intake", check.Failed, "shared_intake: DLQ")
	d.has("broker", "delivery limit", check.Failed, "after 10 deliveries")
}

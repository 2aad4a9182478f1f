// Command demo starts a broker, Redis, a Camel consumer and the sidecar, and tells what happens to three kinds of order.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"redeliver/test/rig"
)

const policy = `queues:
  orders: {initial_delay: 1s, multiplier: 2, jitter: none, max_retries: 3}
`

func main() {
	withIncident := flag.Bool("incident", false, "also rescue a queue that is stuck behind sleeping consumers")
	flag.Parse()
	owner := &rig.Owner{}
	defer owner.Close()
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupted
		owner.Close()
		os.Exit(1)
	}()

	fmt.Println("Starting ActiveMQ, Redis, a Camel consumer and redeliver. The first run downloads the Java parts.")
	broker := rig.StartBroker(owner, rig.Classic6, rig.WithJolokia())
	redis := rig.StartRedis(owner)
	rig.StartSidecar(owner, rig.Config(broker.JMSURL, redis.URL(), policy))
	fmt.Printf("\n%s\n", policy)
	retries(owner, broker)
	if *withIncident {
		fmt.Println()
		incident(owner, broker)
	}
	fmt.Println("\nStopping everything.")
}

func retries(owner *rig.Owner, broker *rig.Broker) {
	judge := broker.Judge()
	deliveries := make(chan rig.Delivery, 100)
	consumer := judge.Consume(owner, rig.ConsumerOptions{
		Queue: "orders", Kind: rig.CamelRollback, OnDelivery: func(d rig.Delivery) { deliveries <- d },
	})
	defer consumer.Stop()
	tell := func(count int, orders ...rig.Message) {
		judge.Send(owner, "orders", orders...)
		var start time.Time
		lastFailure := map[string]time.Time{}
		for range count {
			var d rig.Delivery
			select {
			case d = <-deliveries:
			case <-time.After(rig.Patience):
				owner.Fatalf("no delivery came")
			}
			if start.IsZero() {
				start = d.Time()
			}
			line := fmt.Sprintf("  %4.1fs  %-8s %-10s", d.Time().Sub(start).Seconds(), d.Message.Text, map[bool]string{true: "fails", false: "processed"}[d.Failed])
			if d.Attempt > 0 {
				line += fmt.Sprintf("retry %d, after %.1fs", d.Attempt, d.Time().Sub(lastFailure[d.Message.Text]).Seconds())
			}
			lastFailure[d.Message.Text] = d.Time()
			fmt.Println(line)
		}
	}

	fmt.Println("Order 1 fails three times. The consumer has one thread, yet the orders behind it do not wait.")
	tell(7, rig.Text("order 1").Failing(3), rig.Text("order 2"), rig.Text("order 3"), rig.Text("order 4"))

	fmt.Println("\nOrder 5 can never be processed.")
	tell(4, rig.Text("order 5").Failing(rig.Always))
	broker.AwaitCount(owner, "DEAD.orders", 1)
	letter := judge.Browse(owner, "DEAD.orders")[0]
	fmt.Printf("\nDEAD.orders now holds %q: DeadLetterReason=%s, DeadLetterRetries=%s, JMSRedelivered=%t.\n",
		letter.Text, letter.Property("DeadLetterReason"), letter.Property("DeadLetterRetries"), letter.Redelivered)
}

package main

import (
	"fmt"
	"strings"
	"time"

	"redeliver/test/rig"
)

// incident puts a Camel route's threads to sleep under a backlog, and gets it moving with one requeue.
func incident(owner *rig.Owner, broker *rig.Broker) {
	const queue, threads, messages = "payments", 256, 5000
	fmt.Printf("A Camel route has %d threads, which back off for an hour in the ActiveMQ client.\n", threads)
	consumer := broker.Judge().Consume(owner, rig.ConsumerOptions{
		Queue: queue, Kind: rig.CamelRollback, Threads: threads, Prefetch: 1, ClientBackoff: time.Hour, Down: true, Lean: true,
	})
	defer consumer.Stop()
	broker.Judge().SendNumbered(owner, queue, rig.Numbered{Count: messages})
	consumer.Await(threads)
	consumer.SetDown(false)
	fmt.Printf("Its downstream system was away and is back, but every thread sleeps, and %d payments wait.\n", broker.Count(owner, queue))

	fmt.Printf("\n$ redeliver requeue %s --release-held --yes\n", queue)
	management := strings.Replace(broker.JolokiaURL, "://", "://"+rig.AdminUser+":"+rig.AdminPassword+"@", 1)
	result := rig.RunCLI(owner, "requeue", queue, "--release-held", "--yes", "--broker", broker.JMSURL, "--management", management)
	if result.Exit != 0 {
		owner.Fatalf("%s", result)
	}
	fmt.Println(result.Stdout)
	processed, marked := consumer.AwaitProcessed(messages), 0
	for _, delivery := range processed {
		if delivery.Redelivered {
			marked++
		}
	}
	fmt.Printf("%d payments have been processed, %d of them marked redelivered.\n", len(processed), marked)
}

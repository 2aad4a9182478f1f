package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// Kind is a broker product and version.
type Kind string

const (
	Classic6 Kind = "classic6"
	Classic5 Kind = "classic5"
	Artemis  Kind = "artemis"
)

var Kinds = []Kind{Classic6, Classic5, Artemis}

// The account of the judge and of Jolokia. It may do everything.
const (
	AdminUser     = "admin"
	AdminPassword = "admin-secret"
)

// Broker is a running broker with the set-up of deploy/. After Kill or Stop, Start brings it back with its ports and data.
type Broker struct {
	*Process
	Kind Kind

	JMSURL     string // tcp://, OpenWire or Core
	AMQPURL    string
	STOMPURL   string
	NativeURL  string // Classic only: AMQP with the stock transformer
	JolokiaURL string // needs WithJolokia; https under WithTLS

	AMQPSURL    string // these need WithTLS
	STOMPSSLURL string
	SSLURL      string // Classic only: OpenWire
	PKI         *PKI

	options   brokerOptions
	statsURL  string
	judgeOnce sync.Once
	judge     *Judge
}

// StartBroker starts a broker that lasts until t ends.
func StartBroker(t TB, kind Kind, options ...BrokerOption) *Broker {
	t.Helper()
	b := &Broker{Kind: kind}
	for _, option := range options {
		option(&b.options)
	}
	dir := t.TempDir()
	args := append(jvmFlags(b.options.fullSpeed, serverClassPath(t, kind)),
		"-Dbind.host=127.0.0.1", "-Dactivemq.data="+dir, "-Dartemis.data="+dir, "-Dsun.net.httpserver.nodelay=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.log.org.apache.activemq.audit=off")
	listen := func(scheme, property string) string {
		port := FreePort(t)
		args = append(args, fmt.Sprintf("-D%s.port=%d", property, port))
		return scheme + "://" + Loopback(port)
	}
	b.JMSURL, b.AMQPURL, b.STOMPURL = listen("tcp", "jms"), listen("amqp", "amqp"), listen("stomp", "stomp")
	b.statsURL = listen("http", "rig.stats")
	if kind != Artemis {
		b.NativeURL = listen("amqp", "native")
	}
	if b.options.tls {
		b.PKI = NewPKI(t)
		b.AMQPSURL, b.STOMPSSLURL = listen("amqps", "amqps"), listen("stomp+ssl", "stomps")
		b.SSLURL = listen("ssl", "ssl")
		args = append(args, keyStoreFlags(b.PKI, filepath.Join(dir, "keys.p12"))...)
	}
	if b.options.jolokia {
		args = append(args, b.jolokiaAgent(t))
	}

	file := filepath.Join(dir, "broker.xml")
	must(t, os.WriteFile(file, []byte(brokerXML(t, kind, b.options)), 0o600))
	args = append(args, "Server", file)
	if kind == Artemis {
		args = append(args, artemisAccounts(b.options.users)...)
	}
	b.Process = StartProcess(t, Command{Name: string(kind), Path: "java", Args: args, Dir: dir, Ready: func(p *Process) bool {
		return p.Logged("broker is ready") && (!b.options.jolokia || p.Logged("started with URL"))
	}})
	return b
}

func serverClassPath(t TB, kind Kind) string {
	t.Helper()
	classic := func(version, stomp, spring string) string {
		return compile(t, []string{"test/fixtures/src/server", "test/fixtures/src/classic"},
			jars(t, fixturesPOM, "-Pclassic", "-Dclassic.version="+version, "-Dstomp.version="+stomp, "-Dspring.version="+spring))
	}
	switch kind {
	case Classic6:
		return classic("6.3.3", "6.3.3", "7.0.11")
	case Classic5:
		return classic("5.19.1", "5.18.6", "5.3.39")
	case Artemis:
		return compile(t, []string{"test/fixtures/src/server", "test/fixtures/src/artemis"}, jars(t, fixturesPOM, "-Partemis"))
	}
	t.Fatalf("no broker is called %q; choose from %v", kind, Kinds)
	return ""
}

func keyStoreFlags(pki *PKI, store string) []string {
	flags := []string{"-Drig.ca=" + pki.CA, "-Drig.cert=" + pki.ServerCert, "-Drig.key=" + pki.ServerKey}
	for _, property := range []string{"-Djavax.net.ssl.keyStore", "-Djavax.net.ssl.trustStore"} {
		flags = append(flags, property+"="+store, property+"Password=changeit")
	}
	return flags
}

func (b *Broker) jolokiaAgent(t TB) string {
	t.Helper()
	port, scheme := FreePort(t), "http"
	agent := fmt.Sprintf("-javaagent:%s=host=127.0.0.1,port=%d,user=%s,password=%s,discoveryEnabled=false",
		glob(t, filepath.Join(jars(t, fixturesPOM, "-Pjolokia"), "*.jar"))[0], port, AdminUser, AdminPassword)
	if b.PKI != nil {
		scheme = "https"
		agent += fmt.Sprintf(",protocol=https,useSslClientAuthentication=true,authMatch=all,caCert=%s,serverCert=%s,serverKey=%s", b.PKI.CA, b.PKI.ServerCert, b.PKI.ServerKey)
	}
	b.JolokiaURL = scheme + "://" + Loopback(port) + "/jolokia"
	return agent
}

// Judge is the broker's JMS client. It starts on first use and lasts as long as the broker's owner.
func (b *Broker) Judge() *Judge {
	b.judgeOnce.Do(func() { b.judge = startJudge(b.t, b) })
	return b.judge
}

// QueueStats are the broker's own counters. They are all 0 for a queue that does not exist.
type QueueStats struct {
	Depth     int // including those in flight
	InFlight  int
	Consumers int
	Enqueued  int // since the broker started
}

func (b *Broker) Stats(t TB, queue string) QueueStats {
	t.Helper()
	response, err := http.Get(b.statsURL + "/?" + url.QueryEscape(queue))
	must(t, err)
	defer response.Body.Close()
	var stats QueueStats
	must(t, json.NewDecoder(response.Body).Decode(&stats))
	return stats
}

// Count is the number of messages in a queue, however long it is.
func (b *Broker) Count(t TB, queue string) int {
	t.Helper()
	return b.Stats(t, queue).Depth
}

// AwaitCount waits until a queue holds exactly n messages.
func (b *Broker) AwaitCount(t TB, queue string, n int) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%s to hold %d messages", queue, n), func() bool { return b.Count(t, queue) == n })
}

var queuesNamed atomic.Int64

// NewQueue returns a name like orders7 that no other test in this process has.
func NewQueue() string { return fmt.Sprint("orders", queuesNamed.Add(1)) }

// Build names the broker's main jar, such as activemq-broker-6.3.3.
func (b *Broker) Build(t TB) string {
	t.Helper()
	jar := "activemq-broker-*.jar"
	if b.Kind == Artemis {
		jar = "artemis-server-*.jar"
	}
	_, libraries, _ := strings.Cut(serverClassPath(t, b.Kind), ":")
	return strings.TrimSuffix(filepath.Base(glob(t, filepath.Join(filepath.Dir(libraries), jar))[0]), ".jar")
}

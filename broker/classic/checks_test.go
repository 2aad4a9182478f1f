package classic

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"redeliver/broker"
	"redeliver/broker/check"
	"redeliver/broker/jolokia/jolokiatest"
)

func expect(t *testing.T, got check.Check, status check.Status, text string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Detail+got.Fix, text) {
		t.Errorf("got %+v, want %s with %q", got, status, text)
	}
}

func TestFailedProbesAreJudgedByWhereTheyWent(t *testing.T) {
	setUp := broker.SetUp{IntakePrefix: "R&D.", Scratch: broker.QueueNames{Work: "q", Intake: "R&D.q"}}
	for _, c := range []struct {
		probes               failedProbes
		persistent, volatile check.Status
		text                 string
	}{
		{failedProbes{persistent: "R&D.q", volatile: "R&D.q"}, check.OK, check.OK, "reached R&D.q"},
		{failedProbes{persistent: defaultDLQ}, check.Failed, check.Failed, `queuePrefix="R&amp;D."`},
		{failedProbes{persistent: "q", byPlugin: true}, check.Failed, check.NotChecked, removePlugin},
		{failedProbes{tooLong: "R&D.q"}, check.NotChecked, check.NotChecked, "too long"},
		{failedProbes{}, check.Failed, check.NotChecked, `queue="R&amp;D.>" useCache="false"`},
	} {
		c.probes.SetUp = setUp
		expect(t, c.probes.judgePersistent(), c.persistent, c.text)
		expect(t, c.probes.judgeVolatile(), c.volatile, "")
	}
}

func TestAQueueIsJudgedByWhatManagementShows(t *testing.T) {
	admins, err := FindAdmins(t.Context(), jolokiatest.New(t, map[string]string{
		"*:type=Broker": `{"a:type=Broker,brokerName=b":{"Slave":false}}`,
		"destinationName=*": `{"1":{"Name":"RETRY.q","EnqueueCount":2,"UseCache":true},
			"2":{"Name":"DEAD.q","QueueSize":401,"MaxBrowsePageSize":400}}`,
	}))
	if err != nil || len(admins) != 1 {
		t.Fatal(admins, err)
	}
	stats, err := admins[0].Queues(t.Context())
	var checks check.List
	names := broker.QueueNames{Work: "q", Intake: "RETRY.q", DeadLetter: "DEAD.q"}
	Dialect{}.CheckQueue(t.Context(), broker.SetUp{Stats: stats, Intakes: []string{"RETRY.q"}}, names, &checks)
	if err != nil || len(checks) != 3 {
		t.Fatal(checks, err)
	}
	expect(t, checks[0], check.OK, "2 failures have reached RETRY.q")
	expect(t, checks[1], check.Failed, `queue="RETRY.q" useCache="false"`)
	expect(t, checks[2], check.Failed, "can see 400 messages of DEAD.q, which holds 401")
}

func TestAdminTellsApartNamesThatShareABean(t *testing.T) {
	a := admin{jolokia: jolokiatest.New(t, map[string]string{
		"destinationName=a_b": `{"bean":{"Name":"a:b"}}`, "moveMessageTo": "false", "ID:2 queue://to": "true",
	})}
	if _, err := a.Queue(t.Context(), "a_b"); !errors.Is(err, broker.ErrNoQueue) {
		t.Errorf("got %v", err)
	}
	moved, err := a.Move(t.Context(), Capabilities(), "a:b", "to", "1", "2")
	if err != nil || !slices.Equal(moved, []string{"2"}) {
		t.Errorf("moved %q, %v", moved, err)
	}
}

func TestASelectorQuotesAnOrigin(t *testing.T) {
	if got := (broker.Selector{}).And(FailedIn("o'z")).Text(Syntax); got != "(JMSDestination = 'queue://o''z')" {
		t.Error(got)
	}
}

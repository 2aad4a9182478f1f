package console_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"redeliver/redelivery/admin"
	"redeliver/test/rig"
)

const token = "a-token-of-enough-length"

// routes lists all that shows or changes something.
func routes(queue string) (all [][2]string) {
	for _, path := range []string{"", "/policy", "/dead", "/dead/messages", "/dead/message", "/pause", "/resume"} {
		all = append(all, [2]string{"GET", "/queues/" + queue + path})
	}
	for _, path := range []string{"/pause", "/resume", "/requeue", "/dead/requeue"} {
		all = append(all, [2]string{"POST", "/queues/" + queue + path})
	}
	return append(all, [][2]string{{"GET", "/"}, {"GET", "/requeues/x"}, {"POST", "/requeues/x/start"}, {"POST", "/requeues/x/stop"}}...)
}

func expectAllRefused(t *testing.T, sidecar *rig.Sidecar, queue string, status int, why string, headers ...string) {
	t.Helper()
	for _, route := range routes(queue) {
		if got := ask(t, route[0], sidecar.URL+route[1], "", headers...).expect(t, status, why); strings.Contains(got.body, "shop") {
			t.Errorf("%s tells a stranger the configuration's name", route)
		}
	}
}

func expectOpenForProbes(t *testing.T, sidecar *rig.Sidecar) {
	t.Helper()
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		ask(t, "GET", sidecar.URL+path, "", "Host", "pod.example").expect(t, http.StatusOK)
	}
}

// startOnAllAddresses is reached, like any other, over loopback.
func startOnAllAddresses(t *testing.T, yaml string) *rig.Sidecar {
	port := rig.FreePort(t)
	path := rig.WriteConfig(t, fmt.Sprintf("%s\nlisten: 0.0.0.0:%d\n", yaml, port))
	sidecar := &rig.Sidecar{Process: rig.StartCLI(t, "run", "-c", path), URL: "http://" + rig.Loopback(port)}
	rig.Eventually(t, "the sidecar to be ready", sidecar.Ready)
	return sidecar
}

func TestOnLoopbackOnlyItsOwnPagesGetThrough(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	sidecar := rig.StartSidecar(t, s.managedConfig("queues:\n  "+queue+": {}"))
	for _, host := range []string{"localhost:9750", "LOCALHOST", "[::1]:9750", "127.0.0.1"} {
		ask(t, "GET", sidecar.URL, "", "Host", host).expect(t, http.StatusOK, queue)
	}
	for _, host := range []string{"other.example:9750", "localhost.other.example", "127.0.0.1.other.example"} {
		expectAllRefused(t, sidecar, queue, http.StatusForbidden, "Wrong address", "Host", host)
	}
	for _, from := range []string{"cross-site", "same-site"} {
		expectAllRefused(t, sidecar, queue, http.StatusForbidden, "another site", "Sec-Fetch-Site", from)
	}
	for _, origin := range []string{"http://other.example", "null"} {
		ask(t, "POST", sidecar.URL+"/queues/"+queue+"/pause", "", "Origin", origin).expect(t, http.StatusForbidden)
	}
	ask(t, "GET", sidecar.URL+"/queues/"+queue+"/pause", "").expect(t, http.StatusOK)
	awaitText(t, sidecar, "/metrics", sample("paused", queue, 0))

	for _, name := range []string{"uncovered", "DEAD." + queue, queue + ",other", ">"} {
		ask(t, "GET", sidecar.URL+"/queues/"+url.PathEscape(name)+"/dead", "").expect(t, http.StatusNotFound, "No such queue")
	}
	for _, path := range []string{"/", "/missing", "/static/icon.svg"} {
		header := ask(t, "GET", sidecar.URL+path, "").header
		policy := header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") ||
			strings.Contains(policy, "unsafe") || header.Get("X-Frame-Options") != "DENY" {
			t.Errorf("%s has the headers %v", path, header)
		}
	}
	expectOpenForProbes(t, sidecar)
}

func TestBeyondLoopbackTheConsoleIsOffWithoutAGoodToken(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	for _, setting := range []string{"", "console_token: short\n"} {
		sidecar := startOnAllAddresses(t, s.managedConfig(setting+"queues:\n  "+queue+": {}"))
		expectAllRefused(t, sidecar, queue, http.StatusForbidden, "The console is off")
		ask(t, "POST", sidecar.URL+"/sign-in", "token=").expect(t, http.StatusForbidden)
		expectOpenForProbes(t, sidecar)
		sidecar.WaitForLog("the console is off")
	}
}

func TestTokenOpensTheConsoleUnderOneName(t *testing.T) {
	s := newEnv(t)
	queue := s.Queue
	sidecar := startOnAllAddresses(t, s.managedConfig("console_token: "+token+"\nqueues:\n  "+queue+": {}"))
	expectAllRefused(t, sidecar, queue, http.StatusUnauthorized, "Sign in")
	expectOpenForProbes(t, sidecar)
	for _, wrong := range []string{"", token[1:], token + "x"} {
		ask(t, "POST", sidecar.URL+"/sign-in", "token="+wrong).expect(t, http.StatusUnauthorized, "not the token")
	}
	signIn := func(next string, headers ...string) http.Header {
		return ask(t, "POST", sidecar.URL+"/sign-in?next="+url.QueryEscape(next), "token="+token, headers...).expect(t, http.StatusSeeOther).header
	}
	for next, want := range map[string]string{"/queues/a?b=c": "/queues/a?b=c", "//other.example": "/other.example", "http://other.example/a": "/a", `/\other.example`: "/%5Cother.example"} {
		if got := signIn(next).Get("Location"); got != want {
			t.Errorf("next=%s leads to %s, want %s", next, got, want)
		}
	}
	cookie, err := http.ParseSetCookie(signIn("/").Get("Set-Cookie"))
	must(t, err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, token) {
		t.Errorf("the cookie is %s", cookie)
	}
	session := cookie.Name + "=" + cookie.Value
	ask(t, "GET", sidecar.URL, "", "Cookie", session).expect(t, http.StatusOK, queue)
	expectAllRefused(t, sidecar, queue, http.StatusForbidden, "another site", "Cookie", session, "Sec-Fetch-Site", "cross-site")
	expectAllRefused(t, sidecar, queue, http.StatusUnauthorized, "Sign in", "Cookie", cookie.Name+"=9"+cookie.Value)

	proxied, err := http.ParseSetCookie(signIn("/", "Host", "ops.example", "Origin", "https://ops.example").Get("Set-Cookie"))
	must(t, err)
	ask(t, "GET", sidecar.URL, "", "Host", "ops.example", "Cookie", proxied.Name+"="+proxied.Value).expect(t, http.StatusOK)
	expectAllRefused(t, sidecar, queue, http.StatusUnauthorized, "Sign in", "Host", "ops.example", "Cookie", proxied.Name+"="+cookie.Value)
	if !proxied.Secure {
		t.Error("a session begun over HTTPS could be sent in the clear")
	}
	if strings.Contains(sidecar.Output(), token[1:]) {
		t.Error("the token is in the log")
	}
}

func TestReadinessNamesWhatFailsButNotWhy(t *testing.T) {
	quoted := errors.New("reaching Redis: ERR unknown command 'HELLO', with args 'AUTH' 'hunter2'\nhunter2")
	for _, err := range []error{quoted, errors.Join(errors.New("sending to the broker: hunter2"), quoted)} {
		recorder := httptest.NewRecorder()
		admin.Probes(func() error { return err }).ServeHTTP(recorder, httptest.NewRequest("GET", "/readyz", nil))
		if body := recorder.Body.String(); recorder.Code != http.StatusServiceUnavailable || strings.Contains(body, "hunter2") || !strings.Contains(body, "reaching Redis") {
			t.Errorf("%d %s", recorder.Code, body)
		}
	}
}

// Redis quotes the arguments of a command that it does not know.
func TestPasswordThatAServerQuotesIsNotServed(t *testing.T) {
	s := newEnv(t)
	redis := rig.StartRedis(t, rig.RedisSettings(`rename-command HELLO ""`, `rename-command AUTH ""`))
	sidecar := rig.LaunchSidecar(t, rig.Config(s.Broker.AMQPURL, "redis://:hunter2@"+redis.Address(), "queues:\n  "+rig.NewQueue()+": {}"))
	for path, text := range map[string]string{"/readyz": "reaching Redis", "/": "unknown command", "/metrics": "redeliver_figures_complete 0"} {
		if strings.Contains(awaitText(t, sidecar, path, text), "hunter2") {
			t.Errorf("%s shows the password", path)
		}
	}
	if sidecar.WaitForLog("unknown command"); strings.Contains(sidecar.Output(), "hunter2") {
		t.Error("the log shows the password")
	}
}

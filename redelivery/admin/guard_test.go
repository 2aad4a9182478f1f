package admin

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
)

const (
	token = "a-long-enough-token"
	// page needs no server. Only a request that was let in learns that it does not exist.
	page  = "http://localhost/nowhere"
	letIn = http.StatusNotFound
)

func console(token string, loopback bool) http.Handler {
	c := &Console{Name: "shop", Token: token, Loopback: loopback, Log: zap.NewNop()}
	return c.For(nil, nil).Handler()
}

// ask calls the handler directly. Headers come as pairs of name and value.
func ask(h http.Handler, method, target, form string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, target, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func wantPage(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		t.Errorf("got %d, want %d and %q in:\n%s", w.Code, status, text, w.Body)
	}
	if status != letIn && strings.Contains(w.Body.String(), "shop") {
		t.Error("a visitor who was not let in learns the configuration's name")
	}
	if w.Header().Get("Content-Security-Policy") != contentPolicy {
		t.Errorf("the headers are %v", w.Header())
	}
}

func TestTheConsoleIsOffWithoutAGoodToken(t *testing.T) {
	wantPage(t, ask(console("", false), "GET", page, ""), http.StatusForbidden, "console_token is not set")
	for _, weak := range []string{"short", strings.Repeat(" ", shortestToken)} {
		wantPage(t, ask(console(weak, true), "GET", page, ""), http.StatusForbidden, "shorter than 16")
	}
}

func TestWithNoTokenOnlyLoopbackNamesAreServed(t *testing.T) {
	h := console("", true)
	for _, host := range []string{"localhost", "LOCALHOST:8080", "127.0.0.1:8080", "[::1]:8080"} {
		wantPage(t, ask(h, "GET", "http://"+host+"/nowhere", ""), letIn, "No such page")
	}
	for _, host := range []string{"other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1"} {
		wantPage(t, ask(h, "GET", "http://"+host+"/nowhere", ""), http.StatusForbidden, "Wrong address")
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	h := console("", true)
	wantPage(t, ask(h, "POST", page, "", "Origin", "http://other.test"), http.StatusForbidden, "Request refused")
	wantPage(t, ask(h, "POST", page, "", "Origin", "http://localhost"), letIn, "No such page")
	for _, site := range []string{"cross-site", "same-site"} {
		wantPage(t, ask(h, "POST", page, "", "Sec-Fetch-Site", site), http.StatusForbidden, "Request refused")
		wantPage(t, ask(h, "GET", page, "", "Sec-Fetch-Site", site), http.StatusForbidden, `href="/nowhere"`)
	}
}

func TestNoActionAnswersAGet(t *testing.T) {
	h := console("", true)
	for _, path := range []string{
		"/queues/orders/requeue", "/queues/orders/dead/requeue", "/requeues/1/start", "/requeues/1/stop", "/sign-out",
	} {
		wantPage(t, ask(h, "GET", "http://localhost"+path, ""), http.StatusNotFound, "No such page")
	}
	wantPage(t, ask(h, "POST", "http://localhost/requeues/1/start", ""), http.StatusNotFound, "not known here")
}

func TestOnlyTheTokenSignsIn(t *testing.T) {
	h := console(token, false)
	tooLong := "token=" + token + "&" + strings.Repeat("x", maxFormBytes)
	for _, form := range []string{"", "token=" + token + "x", tooLong} {
		w := ask(h, "POST", "http://localhost/sign-in", form)
		wantPage(t, w, http.StatusUnauthorized, "Sign in")
		if cookie := w.Header().Get("Set-Cookie"); cookie != "" {
			t.Errorf("%.40q got the cookie %s", form, cookie)
		}
	}
	for next, want := range map[string]string{
		"/queues/a?b=c": "/queues/a?b=c", "//other.test/": "/other.test/", "http://other.test/a": "/a", "": "/",
	} {
		w := ask(h, "POST", "http://localhost/sign-in?next="+url.QueryEscape(next), "token="+token)
		if got := w.Header().Get("Location"); got != want {
			t.Errorf("next=%s leads to %q, want %q", next, got, want)
		}
	}
}

func TestASessionIsGoodForOneTokenHostAndLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := console(token, false)
		signedIn := ask(h, "POST", "http://localhost/sign-in", "token="+token, "Origin", "https://localhost")
		cookie, err := http.ParseSetCookie(signedIn.Header().Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode {
			t.Fatalf("the cookie is %v: %v", cookie, err)
		}
		want := func(status int, h http.Handler, target, session string) {
			t.Helper()
			name := cookieName(httptest.NewRequest("GET", target, nil))
			wantPage(t, ask(h, "GET", target, "", "Cookie", name+"="+session), status, "")
		}
		_, signature, _ := strings.Cut(cookie.Value, ".")
		prolonged := strconv.FormatInt(time.Now().Add(2*sessionLifetime).Unix(), 10) + "." + signature

		want(letIn, console(token, false), page, cookie.Value)
		want(http.StatusUnauthorized, h, page, "")
		want(http.StatusUnauthorized, h, page, prolonged)
		want(http.StatusUnauthorized, h, "http://other.test/nowhere", cookie.Value)
		want(http.StatusUnauthorized, console(token+"2", false), page, cookie.Value)
		time.Sleep(sessionLifetime - time.Second)
		want(letIn, h, page, cookie.Value)
		time.Sleep(time.Second)
		want(http.StatusUnauthorized, h, page, cookie.Value)
	})
}

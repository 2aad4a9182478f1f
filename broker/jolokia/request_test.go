package jolokia

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

type answer struct {
	status int
	body   string
}

// answering gives the answers in turn, and then repeats the last.
func answering(t *testing.T, answers ...answer) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.Header.Get("Origin") == "" || r.URL.Path != "/jolokia/" {
			t.Errorf("asked for %s with %v", r.URL, r.Header)
		}
		w.Header().Set("Location", "/login")
		w.WriteHeader(answers[0].status)
		fmt.Fprint(w, answers[0].body)
		answers = answers[min(1, len(answers)-1):]
	}))
	t.Cleanup(server.Close)
	return New(Options{URLs: []string{server.URL + "/jolokia"}, Username: "admin", Password: "hunter2"})[0]
}

func TestEachFailureNamesItsCause(t *testing.T) {
	for _, c := range []struct {
		answer
		want   string
		denied bool
	}{
		{answer{401, ""}, "check the management username and password", true},
		{answer{403, "<html>Forbidden</html>"}, "the role admins, and only from its own host", true},
		{answer{200, `{"status":403,"error":"Origin null is not allowed"}`}, "<allow-origin>http://127.0.0.1", true},
		{answer{200, `{"status":403,"error":"Operation moveMessageTo forbidden"}`}, "jolokia-access.xml: Operation", true},
		{answer{302, ""}, "(302 Found) is not Jolokia's", false},
		{answer{200, `{}`}, "is not Jolokia's", false},
		{answer{200, `{"status":500,"error":"out of memory"}`}, "out of memory", false},
		{answer{200, `{"status":200,"value":"seven"}`}, "cannot unmarshal", false},
	} {
		_, err := Exec[int](t.Context(), answering(t, c.answer), "bean", "count()")
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrDenied) != c.denied {
			t.Errorf("%v gave %v, want %q", c.answer, err, c.want)
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestAMissingBeanIsAnErrorButAnEmptySearch(t *testing.T) {
	client := answering(t, answer{200, `{"status":404,"error_type":"javax.management.InstanceNotFoundException"}`})
	if _, err := Exec[bool](t.Context(), client, "bean", "stop()"); !errors.Is(err, ErrNoBean) {
		t.Errorf("a call gave %v", err)
	}
	if found, err := Search[struct{}](t.Context(), client, "*:*", "Name"); len(found) > 0 || err != nil {
		t.Errorf("a search gave %v, %v", found, err)
	}
}

func TestARequestOverTheRateLimitIsRepeated(t *testing.T) {
	client := answering(t, answer{429, ""}, answer{429, ""}, answer{200, `{"status":200,"value":"a\u000:b \\u000:"}`})
	if got, err := Exec[string](t.Context(), client, "bean", "text()"); err != nil || got != "a\nb \\u000:" {
		t.Errorf("got %q, %v", got, err)
	}
}

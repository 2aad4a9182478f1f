package admin

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// shortestToken makes guessing hopeless, so that failed sign-ins need lock nobody out.
	shortestToken = 16
	maxFormBytes  = 4 << 10
)

// Off says why the console serves nothing, or is "".
func (c *Console) Off() string {
	switch {
	case c.Token == "" && !c.Loopback:
		return "it listens on an address other than loopback, and console_token is not set"
	case c.Token != "" && len(strings.TrimSpace(c.Token)) < shortestToken:
		return fmt.Sprintf("console_token is shorter than %d characters", shortestToken)
	}
	return ""
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// guard turns away whatever does not come from the console's own pages or its user's address bar.
func (c *Console) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(title, text string, to link) {
			c.notify(w, http.StatusForbidden, notice{Title: title, Text: text, Link: to, Bare: true})
		}
		switch site := r.Header.Get("Sec-Fetch-Site"); {
		case c.Off() != "":
			refuse("The console is off", "It shows messages and can move them, but "+c.Off()+
				". Set a long random console_token, and restart. Health and metrics are served as usual.", link{})
		// A site can point a name of its own at 127.0.0.1.
		// With a token that gains it nothing: a session is good for one name.
		case c.Token == "" && !isLoopbackName(r.Host):
			refuse("Wrong address", "Open the console at localhost or 127.0.0.1. "+
				"To reach it under another name, set console_token.", link{})
		case origins.Check(r) != nil:
			refuse("Request refused", "It came from another site. Nothing was changed.", link{})
		// Even a look makes the broker work, so a link from elsewhere takes one more click.
		case site == "cross-site" || site == "same-site":
			refuse("You came from another site", "The console answers only its own pages.",
				link{"Continue", localPath(r.URL.RequestURI())})
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopbackName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// localPath keeps a link or a redirect on this site.
func localPath(target string) string {
	parsed, err := url.ParseRequestURI(target)
	if err != nil {
		return "/"
	}
	return "/" + strings.TrimLeft(parsed.RequestURI(), `/\`)
}

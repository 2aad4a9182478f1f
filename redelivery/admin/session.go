package admin

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
)

const sessionLifetime = 12 * time.Hour

type signInPage struct {
	Next  string
	Wrong bool
}

// cookieName differs by address, since browsers share cookies among the ports of a host.
func cookieName(r *http.Request) string {
	return fmt.Sprintf("redeliver-%.4x", sha256.Sum256([]byte(r.Host)))
}

// session is signed rather than stored, so it is good at every sidecar that has the token.
func (c *Console) session(host string, expires int64) string {
	mac := hmac.New(sha256.New, []byte(c.Token))
	fmt.Fprintf(mac, "%d %s", expires, host)
	return fmt.Sprintf("%d.%x", expires, mac.Sum(nil))
}

func (c *Console) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return false
	}
	seconds, _, _ := strings.Cut(cookie.Value, ".")
	expires, _ := strconv.ParseInt(seconds, 10, 64)
	return time.Now().Unix() < expires && hmac.Equal([]byte(cookie.Value), []byte(c.session(r.Host, expires)))
}

func (c *Console) requireSession(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.Token == "" || c.signedIn(r) {
			next.ServeHTTP(w, r)
			return
		}
		form := signInPage{Next: "/"}
		if r.Method == http.MethodGet {
			form.Next = r.URL.RequestURI()
		}
		c.askForToken(w, form)
	})
}

func (c *Console) askForToken(w http.ResponseWriter, form signInPage) {
	render(c, w, http.StatusUnauthorized, "signin", frame{Title: "Sign in", Bare: true}, form)
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	next := localPath(r.URL.Query().Get("next"))
	given := sha256.Sum256([]byte(strings.TrimSpace(r.PostFormValue("token"))))
	wanted := sha256.Sum256([]byte(strings.TrimSpace(c.Token)))
	if !hmac.Equal(given[:], wanted[:]) {
		c.Log.Warn("console: wrong token", zap.String("from", r.RemoteAddr))
		c.askForToken(w, signInPage{Next: next, Wrong: true})
		return
	}
	setSession(w, r, c.session(r.Host, time.Now().Add(sessionLifetime).Unix()), int(sessionLifetime.Seconds()))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func signOut(w http.ResponseWriter, r *http.Request) {
	setSession(w, r, "", -1)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func setSession(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// TLS ends at a proxy, so only the browser knows of it.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}

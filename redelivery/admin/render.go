package admin

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"time"

	"redeliver/redelivery/report"

	"go.uber.org/zap"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"redeliver/redelivery/policy"
)

//go:embed pages static
var files embed.FS

// frame is what surrounds a page's content.
type frame struct {
	Title string
	// Queue and Tab place the page among a queue's.
	Queue, Tab string
	// Refresh is how often the page reloads its content, or 0.
	Refresh time.Duration
	// Bare is for a visitor who has not been let in, and learns nothing.
	Bare bool

	Name       string
	CanSignOut bool
}

type link struct{ Text, URL string }

var home = link{"All queues", "/"}

// notice is a page that only has something to say.
type notice struct {
	Title, Text, Detail string
	Link                link
	Bare                bool
}

func (c *Console) parsePages() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"queuePath": queuePath,
		"number":    number,
		"text":      report.Printable,
		"lines":     lines,
		"answer":    c.answer,
		"nextDue":   report.NextDue,
		"duration":  policy.FormatDuration,
		"age":       age,
		"stamp":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
		"figure":    func(count *int, atLeast bool) figure { return figure{count, atLeast} },
		"isSet":     isSet,
	}).ParseFS(files, "pages/*.html"))
}

func age(t time.Time) string {
	return policy.Roughly(max(time.Since(t), time.Second).Round(time.Second))
}

func isSet(flag *bool) bool { return flag != nil && *flag }

func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// lines makes text of several lines safe to show, without spelling out its indentation.
func lines(text string) string {
	return report.PrintableLines(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text))
}

// answer is lines for text that may quote a server.
func (c *Console) answer(text string) string {
	for _, secret := range c.Secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return lines(text)
}

func render[Content any](c *Console, w http.ResponseWriter, status int, name string, f frame, content Content) {
	if !f.Bare {
		f.Name, f.CanSignOut = c.Name, c.Token != ""
	}
	var page bytes.Buffer
	if err := c.pages.ExecuteTemplate(&page, name+".html", struct {
		Frame frame
		Page  Content
	}{f, content}); err != nil {
		c.Log.Error("console: cannot draw a page", zap.Error(err))
		http.Error(w, "The page cannot be drawn. The log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}

func (c *Console) notify(w http.ResponseWriter, status int, n notice) {
	render(c, w, status, "notice", frame{Title: n.Title, Bare: n.Bare}, n)
}

// fail reports a server's error on a queue's page.
func (c *Console) fail(w http.ResponseWriter, queue, title string, err error) {
	c.notify(w, http.StatusBadGateway, notice{
		Title: title, Text: "If this lasts, redeliver doctor tries each server and says what to fix.",
		Detail: err.Error(), Link: link{"Back to " + queue, queuePath(queue)},
	})
}

package admin

import (
	"fmt"
	"net/http"
	"strings"

	"redeliver/redelivery/report"

	"redeliver/broker"
	"redeliver/dlq"
)

const (
	listedMessages = 100
	unreadable     = "The dead letters cannot be read"
)

func (c *Console) deadLetterOf(queue string) string { return c.Mover.Layout.DeadLetterOf(queue) }

func deadFrame(queue string) frame { return frame{Title: "Dead letters", Queue: queue, Tab: "dead"} }

type causesPage struct {
	dlq.Scan
	Selection selection
	Groups    []causeRow
}

type causeRow struct {
	dlq.Group
	Selection selection
}

func (c *Console) showCauses(w http.ResponseWriter, r *http.Request, queue string) {
	listing, err := c.Mover.List(r.Context(), c.deadLetterOf(queue), dlq.Filter{})
	if err != nil {
		c.fail(w, queue, unreadable, err)
		return
	}
	page := causesPage{Scan: listing.Scan}
	for _, group := range listing.Groups {
		page.Groups = append(page.Groups, causeRow{group, selection{Group: &group}})
	}
	render(c, w, http.StatusOK, "causes", deadFrame(queue), page)
}

type messagesPage struct {
	dlq.Scan
	Selection selection
	Count     int
	Messages  []messageRow
}

type messageRow struct {
	dlq.DeadLetterInfo
	Selection selection
	Preview   string
}

func (c *Console) showMessages(w http.ResponseWriter, r *http.Request, queue string) {
	page := messagesPage{Selection: readSelection(r.URL.Query())}
	visit := func(delivery *broker.Delivery) error {
		info := dlq.InfoOf(delivery)
		if group := page.Selection.Group; group != nil && !group.Has(info) {
			return nil
		}
		page.Count++
		if page.Count <= listedMessages {
			byID := selection{By: "id", Search: delivery.Message.ID}
			page.Messages = append(page.Messages, messageRow{info, byID, preview(delivery.Message.Body)})
		}
		return nil
	}
	var err error
	page.Scan, err = c.Mover.QuickScan(r.Context(), c.deadLetterOf(queue), page.Selection.searchFilter(), visit)
	if err != nil {
		c.fail(w, queue, unreadable, err)
		return
	}
	render(c, w, http.StatusOK, "messages", deadFrame(queue), page)
}

func preview(body broker.Body) string {
	if body.Kind != broker.TextBody || len(body.Data) == 0 {
		return fmt.Sprintf("(%s, %s bytes)", body.Kind, number(len(body.Data)))
	}
	return strings.Join(strings.Fields(fmt.Sprintf("%.200s", body.Data)), " ")
}

type messagePage struct {
	dlq.Record
	Selection       selection
	Fields, Headers []report.Row
	Content         string
	Size            int
}

func (c *Console) showMessage(w http.ResponseWriter, r *http.Request, queue string) {
	picked := readSelection(r.URL.Query())
	sample, err := c.Mover.Sample(r.Context(), c.deadLetterOf(queue), dlq.Filter{IDs: []string{picked.Search}}, 1)
	if err != nil {
		c.fail(w, queue, unreadable, err)
		return
	}
	if len(sample.Messages) == 0 {
		c.notifyGone(w, queue, sample.CutShort)
		return
	}
	record := sample.Messages[0]
	page := messagePage{Record: record, Selection: selection{By: "id", Search: record.ID}}
	page.Content, page.Size = report.Body(record.Body)
	page.Fields = append([]report.Row{{Label: "id", Value: record.ID}}, report.Fields(record)...)
	page.Headers = report.Headers(record)
	render(c, w, http.StatusOK, "message", deadFrame(queue), page)
}

func (c *Console) notifyGone(w http.ResponseWriter, queue, detail string) {
	c.notify(w, http.StatusNotFound, notice{
		Title: "No longer there", Text: "Someone may have requeued or purged it.", Detail: detail,
		Link: link{"Dead letters of " + queue, queuePath(queue) + "/dead"},
	})
}

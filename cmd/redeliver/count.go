package main

import (
	"strconv"

	"redeliver/redelivery/move"
	"redeliver/redelivery/report"
)

func messageCount(count int) string { return report.Number(count, "message", "messages") }

func describeCount(count move.Count) string {
	switch {
	case count.Messages == nil:
		return "an unknown number of messages"
	case count.AtLeast:
		return "at least " + messageCount(*count.Messages)
	}
	return messageCount(*count.Messages)
}

func figure(count *int, atLeast bool) string {
	switch {
	case count == nil:
		return "unknown"
	case atLeast:
		return strconv.Itoa(*count) + "+"
	}
	return strconv.Itoa(*count)
}

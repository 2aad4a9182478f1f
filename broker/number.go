package broker

import (
	"context"
	"fmt"
	"strconv"
)

// CurrentNumber has Artemis number a message, its answer to a question. Whatever reaches a queue later has a higher
// Message.Number. It is 0 over a protocol that shows no numbers.
func (c *Client) CurrentNumber(ctx context.Context) (number int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, SilenceLimit)
	defer cancel()
	err = c.withGuard(ctx, func(g *Guard) error {
		answer, err := g.ask(ctx, &Message{
			Priority: DefaultPriority, Body: Body{TextBody, []byte("[]")},
			Properties: Properties{{"_AMQ_ResourceName", StringValue("broker")}, {"_AMQ_Attribute", StringValue("version")}},
		})
		if err != nil || answer.Number == "" {
			return err
		}
		if number, err = strconv.ParseInt(answer.Number, 10, 64); err != nil {
			return fmt.Errorf("the number of the broker's answer: %w", err)
		}
		return nil
	})
	return number, err
}

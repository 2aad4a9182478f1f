package broker

import (
	"context"
	"errors"
	"strings"
)

// ErrNotTold means that the broker is Classic, or that the account may not ask Artemis about itself.
var ErrNotTold = errors.New("the broker refused the account `send` or `manage` on " + ManagementAddress + ", or a temporary queue for the answer")

// RightsToAsk is the part of broker.xml that lets the role `redeliver` ask Artemis about itself.
const RightsToAsk = `<security-setting match="activemq.management">
  <permission type="send" roles="amq,redeliver"/>
  <permission type="manage" roles="amq,redeliver"/>
  <permission type="createAddress" roles="amq,redeliver"/>
</security-setting>
<security-setting match="redeliver.answers">
` + answerRights + `</security-setting>
<security-setting match="uuid.#">
` + answerRights + `</security-setting>`

const answerRights = `  <permission type="createAddress" roles="amq,redeliver"/>
  <permission type="deleteAddress" roles="amq,redeliver"/>
  <permission type="createNonDurableQueue" roles="amq,redeliver"/>
  <permission type="deleteNonDurableQueue" roles="amq,redeliver"/>
  <permission type="send" roles="amq,redeliver"/>
  <permission type="consume" roles="amq,redeliver"/>
`

var errUnguarded = &UnsafeError{
	Problem: "Artemis confirms and then drops a send to a queue that is gone or full, and redeliver cannot ask it first: " + ErrNotTold.Error(),
	Fix: "Give the account the role redeliver. In broker.xml, add <uuid-namespace>uuid</uuid-namespace> to <core>, and this to <security-settings>.\n" +
		"Each entry replaces any wider match, so add the other roles that manage the broker or use temporary queues.\n" + RightsToAsk,
}

// IsDenial reports whether NewGuard failed for want of a right, and not because the broker was slow or unwell.
func IsDenial(err error) bool {
	if failed, is := errors.AsType[*operationError](err); is {
		return strings.Contains(failed.reason, "does not have permission")
	}
	return errors.As(err, new(*RefusedError))
}

// Guarded is a Sender that has a Guard, if its broker is Artemis and lets it ask.
type Guarded interface{ Guard() *Guard }

func guardOf(sender Sender) *Guard {
	if guarded, ok := sender.(Guarded); ok {
		return guarded.Guard()
	}
	return nil
}

func (c *Client) withGuard(ctx context.Context, ask func(*Guard) error) error {
	sender, err := c.borrow(ctx)
	if errors.Is(err, errUnguarded) {
		return ErrNotTold
	} else if err != nil {
		return err
	}
	defer c.giveBack(sender)
	if guard := guardOf(sender); guard != nil {
		return ask(guard)
	}
	return ErrNotTold
}

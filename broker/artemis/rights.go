package artemis

import (
	"errors"
	"strings"

	"redeliver/broker"
	"redeliver/broker/check"
)

// ErrManagementDenied means that the account may not ask Artemis about itself. It is a broker.ErrUnavailable.
var ErrManagementDenied error = managementDenied{}

type managementDenied struct{}

func (managementDenied) Is(target error) bool { return target == broker.ErrUnavailable }

func (managementDenied) Error() string {
	return "the broker refused the account `send` or `manage` on " + ManagementAddress +
		", or a temporary queue for the answer"
}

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

var errCannotAsk = &check.UnsafeError{
	Problem: "Artemis confirms and then drops a send to a queue that is gone or full, and redeliver cannot ask it first: " +
		ErrManagementDenied.Error(),
	Fix: "Give the account the role redeliver. In broker.xml, " +
		"add <uuid-namespace>uuid</uuid-namespace> to <core>, and this to <security-settings>.\n" +
		"Each entry replaces any wider match, so add the other roles that manage the broker or use temporary queues.\n" +
		RightsToAsk,
}

// RefuseIfDenied makes an UnsafeError of a failure of NewManagement that was for want of a right, and not because the
// broker was slow or unwell.
func RefuseIfDenied(err error) error {
	failed, is := errors.AsType[*operationError](err)
	if is && strings.Contains(failed.reason, "does not have permission") || errors.As(err, new(*broker.RefusedError)) {
		return errCannotAsk
	}
	return err
}

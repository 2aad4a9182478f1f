package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"

	safety "redeliver/broker/check"
)

var (
	// ErrCredentials means that waiting will not help: the account is wrong, or may not do what a schedule needs.
	ErrCredentials = errors.New("redis refused the credentials")
	// ErrFull means that Redis is at maxmemory. Everything but Store still works.
	ErrFull = errors.New("redis is full")
	// ErrDamaged means that something else has written to one of the schedule's keys.
	ErrDamaged = errors.New("a key in redis has the wrong type; restore it, or rename it out of the way")
	// ErrLeaseLost means that a batch was taken over, so its messages may be sent twice.
	ErrLeaseLost = errors.New("the lease expired and was taken over")
	// ErrCorrupt and ErrUnknownVersion are the causes of Claim.Err.
	ErrCorrupt        = errors.New("corrupt record")
	ErrUnknownVersion = errors.New("record of an unknown version")
)

func isUnsafe(err error) bool {
	_, unsafe := errors.AsType[*safety.UnsafeError](err)
	return unsafe
}

// refusedInScript is how Redis 7.0, and later versions, refuse a command that a script calls.
var refusedInScript = regexp.MustCompile(`ERR (The user executing the script can't|ACL failure in script)`)

func isRefusal(err error) bool {
	inScript := err != nil && refusedInScript.MatchString(err.Error())
	return inScript || redis.IsAuthError(err) || redis.IsPermissionError(err)
}

func isDamage(err error) bool { return strings.Contains(err.Error(), "WRONGTYPE ") }

const echoedArguments = ", with args beginning with"

// explain turns an error of the client into one of this package's.
func explain(err error) error {
	switch {
	case err == nil || isUnsafe(err):
		return err
	case isRefusal(err):
		return fmt.Errorf("%w: %w", ErrCredentials, err)
	case isDamage(err):
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	case redis.IsOOMError(err):
		return fmt.Errorf("%w: %w", ErrFull, err)
	case strings.Contains(err.Error(), echoedArguments):
		// The arguments of an unknown AUTH are the password.
		complaint, _, _ := strings.Cut(err.Error(), echoedArguments)
		return errors.New("redis: " + complaint)
	default:
		return fmt.Errorf("redis: %w", err)
	}
}

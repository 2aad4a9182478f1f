package broker

import "time"

// FailoverTime is how long addresses that do not answer can delay a login at the one that does.
func (c *Client) FailoverTime() time.Duration {
	return time.Duration(max(len(c.options.Endpoints)-1, 0)) * connectTimeout
}

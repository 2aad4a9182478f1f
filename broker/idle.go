package broker

// CloseIdle ends the connections that no send is using. go-amqp keeps, for each link, a buffer as large as the
// largest message sent over it, and this frees them.
func (c *Client) CloseIdle() {
	c.mu.Lock()
	idle := c.idle
	c.idle = nil
	c.mu.Unlock()
	for _, sender := range idle {
		go sender.Close()
	}
}

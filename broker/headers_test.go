package broker

import "testing"

func TestSameID(t *testing.T) {
	const id = "ab010203-0405-0607-0809-0a0b0c0d0e0f"
	for ids, want := range map[[2]string]bool{
		{id, "ID:AMQP_UUID:" + id}:                       true,
		{"ID:" + id, "ab0102030405060708090a0b0c0d0e0f"}: true,
		{id, "AB010203-0405-0607-0809-0A0B0C0D0E0F"}:     true,
		{id, "ab0102030405060708090a0b0c0d0e00"}:         false,
		{"order-1-12", "order-11-2"}:                     false,
		{"order", "ORDER"}:                               false,
		{"ID:", ""}:                                      false,
	} {
		if got := SameID(ids[0], ids[1]); got != want {
			t.Errorf("%q: got %v", ids, got)
		}
	}
}

func TestOnlyDeliveriesOfOneMessageShareADerivedID(t *testing.T) {
	key := func(m Message) string {
		m.ResetHistory("orders")
		return m.Properties.Get(OriginalMessageID).Text
	}
	copied := Message{ID: NewID(), FormerNumber: "7"}
	for name, c := range map[string]struct {
		a, b Message
		same bool
	}{
		"a copied id":        {copied, copied, true},
		"no id":              {Message{Number: "7"}, Message{Number: "7"}, true},
		"another number":     {copied, Message{ID: copied.ID, FormerNumber: "8"}, false},
		"a copied number":    {copied, Message{ID: copied.ID, FormerNumber: "7", Body: Body{Data: []byte("x")}}, false},
		"only equal content": {Message{}, Message{}, false},
	} {
		if a, b := key(c.a), key(c.b); (a == b) != c.same {
			t.Errorf("%s: got %s and %s", name, a, b)
		}
	}
}

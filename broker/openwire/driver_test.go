package openwire

import "testing"

func TestArtemisIsToldFromClassic(t *testing.T) {
	const (
		uuid    = "\x01|\x01\x00\x24feee8256-06ce-11f2-968f-02fc00000001"
		address = "\x01\x00\x16tcp:///127.0.0.1:61616"
		rest    = "\x01\x00\x02vm\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		noPeers = "\x01\x00\x00"
	)
	for name, c := range map[string]struct {
		brokerInfo string
		want       bool
	}{
		"as the Artemis 2.40.0 distribution sends it": {uuid + address + "\x00" + rest, true},
		"Classic":                        {"\x01|\x01\x00\x0aID:b-1-0:1" + address + noPeers + rest, false},
		"Classic with a UUID for its id": {uuid + address + noPeers + rest, false},
	} {
		f := &frame{}
		f.Rest = []byte(c.brokerInfo)
		if got := isArtemis(f); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

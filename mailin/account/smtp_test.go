package account

import (
	"net"
	"testing"
)

func TestAddressLiteral(t *testing.T) {
	for want, local := range map[string]*net.TCPAddr{
		"[192.0.2.7]":        {IP: net.ParseIP("192.0.2.7")},
		"[IPv6:2001:db8::7]": {IP: net.ParseIP("2001:db8::7"), Zone: "eth0"},
	} {
		if got := addressLiteral(local); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

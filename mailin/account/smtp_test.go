package account

import (
	"errors"
	"net"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/emersion/go-smtp"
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

type idleSession struct{ smtp.Session }

func (idleSession) Reset()        {}
func (idleSession) Logout() error { return nil }

func TestBothGreetingsAroundStartTLSNameOurAddress(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	names := make(chan string, 2)
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		if conn.Hostname() == "localhost" {
			return nil, errors.New("you are not localhost")
		}
		names <- conn.Hostname()
		return idleSession{}, nil
	}))
	server.TLSConfig = certified.TLS
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	endpoint, _ := ParseSMTP("smtp://" + listener.Addr().String())
	client, err := Account{SMTP: endpoint, Trust: Trust{Pins: []string{fingerprint(certified.Certificate())}}}.DialSMTP(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if got := []string{<-names, <-names}; !slices.Equal(got, []string{"[127.0.0.1]", "[127.0.0.1]"}) {
		t.Errorf("greeted as %q", got)
	}
}

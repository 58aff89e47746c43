package account

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// DialSMTP returns a client that is signed in, or ErrNoSMTP. ctx bounds only
// the signing in. The caller closes the client.
func (a Account) DialSMTP(ctx context.Context) (client *smtp.Client, err error) {
	if a.SMTP.Host == "" {
		return nil, ErrNoSMTP
	}
	conn, config, err := a.dial(ctx, a.SMTP, func(conn net.Conn) net.Conn { return conn })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, a.patience())
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer func() {
		if err != nil {
			client, _ = nil, conn.Close()
		}
	}()
	name := addressLiteral(conn.LocalAddr())
	if !a.needsStartTLS(a.SMTP) {
		client = smtp.NewClient(conn)
	} else if client, err = smtp.NewClientStartTLS(namedConn{conn, name}, config); err != nil {
		return nil, explainTLS(a.SMTP, err)
	}
	// This greets the server, and after STARTTLS shakes hands.
	if err := client.Hello(name); err != nil {
		if a.needsStartTLS(a.SMTP) {
			return nil, explainTLS(a.SMTP, err)
		}
		return nil, fmt.Errorf("greeting %s: %s", a.SMTP.address(), printable(err.Error()))
	}
	try := func(mechanism sasl.Client) error {
		err := client.Auth(mechanism)
		if refusal, ok := errors.AsType[*smtp.SMTPError](err); ok && !refusal.Temporary() {
			return a.refusedSignIn(a.SMTP, refusal.Message)
		} else if err != nil {
			return fmt.Errorf("signing in at %s: %s", a.SMTP.address(), a.redact(err.Error()))
		}
		return nil
	}
	switch wantsAuth, _ := client.Extension("AUTH"); {
	case !wantsAuth: // a relay that knows us by our address
		return client, nil
	case a.OAuth != nil:
		return client, a.signInWithToken(ctx, a.SMTP.User, client.SupportsAuth, try)
	case !client.SupportsAuth(sasl.Plain) && client.SupportsAuth(sasl.Login):
		return client, try(sasl.NewLoginClient(a.SMTP.User, a.Password))
	}
	return client, try(sasl.NewPlainClient("", a.SMTP.User, a.Password))
}

// namedConn corrects the greeting before STARTTLS, in which go-smtp always calls
// itself "localhost".
type namedConn struct {
	net.Conn
	name string
}

func (c namedConn) Write(p []byte) (int, error) {
	if string(p) != "EHLO localhost\r\n" {
		return c.Conn.Write(p)
	}
	if _, err := fmt.Fprintf(c.Conn, "EHLO %s\r\n", c.name); err != nil {
		return 0, err
	}
	return len(p), nil
}

// addressLiteral names a client that has no name in the DNS (RFC 5321 §4.1.4).
// Servers that check the greeting refuse "localhost".
func addressLiteral(local net.Addr) string {
	end, _ := netip.ParseAddrPort(local.String()) // a TCP address always parses
	if ip := end.Addr(); ip.Is6() {
		return "[IPv6:" + ip.WithZone("").String() + "]"
	}
	return "[" + end.Addr().String() + "]"
}

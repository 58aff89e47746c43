package demo

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"chiusa/internal/workspace"
)

const ownerAddress = "owner@bottega.example"

// MailServer is a mailbox in memory, served over IMAP on loopback, and an SMTP
// server that delivers nothing.
type MailServer struct {
	user             *imapmemserver.User
	password         string
	imapURL, smtpURL string
	closers          []io.Closer
}

// StartMailServer starts one with an empty inbox.
func StartMailServer() (*MailServer, error) {
	s := &MailServer{password: rand.Text()}
	s.user = imapmemserver.NewUser(ownerAddress, s.password)
	for _, folder := range []string{"INBOX", "Sent", "Drafts", "Archive"} {
		if err := s.user.Create(folder, nil); err != nil {
			return nil, err
		}
	}
	store := imapmemserver.New()
	store.AddUser(s.user)
	quiet := log.New(io.Discard, "", 0)
	mailbox := imapserver.New(&imapserver.Options{
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return store.NewSession(), nil, nil
		},
		Caps: imap.CapSet{imap.CapIMAP4rev1: {}, imap.CapMove: {}, imap.CapUIDPlus: {}}, InsecureAuth: true, Logger: quiet,
	})
	submission := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return discard{}, nil }))
	submission.Domain, submission.AllowInsecureAuth, submission.ErrorLog = "bottega.example", true, quiet

	imapAddress, imapErr := s.serve(mailbox)
	smtpAddress, smtpErr := s.serve(submission)
	if err := errors.Join(imapErr, smtpErr); err != nil {
		s.Close()
		return nil, err
	}
	s.imapURL, s.smtpURL = "imap://"+ownerAddress+"@"+imapAddress, "smtp://"+smtpAddress
	return s, nil
}

func (s *MailServer) serve(server interface {
	io.Closer
	Serve(net.Listener) error
}) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	s.closers = append(s.closers, server, listener)
	go func() { _ = server.Serve(listener) }() // it ends when closed
	return listener.Addr().String(), nil
}

// Close stops both servers.
func (s *MailServer) Close() {
	for _, closer := range s.closers {
		_ = closer.Close()
	}
}

// Mailbox returns the settings that connect to it.
func (s *MailServer) Mailbox() workspace.NewMailbox {
	return workspace.NewMailbox{Name: "bottega", Address: ownerAddress, URL: s.imapURL, SMTP: s.smtpURL, Password: s.password}
}

// Deliver gives a message an id, a date and CRLF line ends, and puts it in the inbox.
func (s *MailServer) Deliver(id string, text []byte) error {
	header := fmt.Appendf(nil, "Date: %s\nMessage-ID: <%s@demo.example>\n", time.Now().Format(time.RFC1123Z), id)
	raw := bytes.ReplaceAll(append(header, text...), []byte("\n"), []byte("\r\n"))
	_, err := s.user.Append("INBOX", bytes.NewReader(raw), &imap.AppendOptions{})
	return err
}

// discard accepts every message and keeps none.
type discard struct{}

func (discard) AuthMechanisms() []string { return []string{sasl.Plain} }
func (discard) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, _ string) error { return nil }), nil
}
func (discard) Mail(string, *smtp.MailOptions) error { return nil }
func (discard) Rcpt(string, *smtp.RcptOptions) error { return nil }
func (discard) Data(io.Reader) error                 { return nil }
func (discard) Reset()                               {}
func (discard) Logout() error                        { return nil }

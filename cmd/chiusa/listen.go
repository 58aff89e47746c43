package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"
)

// listenFlags say where the server listens, and what protects its traffic.
type listenFlags struct {
	PublicURL   string `env:"CHIUSA_PUBLIC_URL" placeholder:"URL" help:"Where people reach the pages, if not at the address above."`
	TLSCert     string `env:"CHIUSA_TLS_CERT" name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain. A renewal needs no restart."`
	TLSKey      string `env:"CHIUSA_TLS_KEY" name:"tls-key" placeholder:"FILE" help:"The certificate's private key."`
	BehindProxy bool   `env:"CHIUSA_BEHIND_PROXY" help:"Only a proxy, which answers at --public-url, can reach the address."`
}

// check refuses to let keys, passwords and mail cross a network in the clear.
func (f listenFlags) check(address net.IP) error {
	public, err := url.Parse(f.PublicURL)
	switch {
	case err != nil || f.PublicURL != "" && (public.Scheme != "http" && public.Scheme != "https" || public.Hostname() == "" ||
		strings.TrimSuffix(f.PublicURL, "/") != public.Scheme+"://"+public.Host):
		return errors.New("--public-url must be a scheme and a host with no path, such as https://chiusa.example.org")
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together; give both")
	case f.TLSCert == "" && !f.BehindProxy && !address.IsLoopback():
		return errors.New("beyond loopback, keys and mail would cross the network in the clear; " +
			"give --tls-cert and --tls-key, or put a TLS proxy in front and give --behind-proxy")
	case f.PublicURL == "" && (f.BehindProxy || !address.IsLoopback()):
		return errors.New("give --public-url, the address at which people reach the server, such as https://chiusa.example.org")
	case public.Scheme == "http" && (f.TLSCert != "" || f.BehindProxy && !isLoopbackHost(public.Hostname())):
		// A container's port that is published on loopback alone needs no TLS.
		return errors.New("--public-url must begin with https://, unless it is a proxy's on localhost")
	}
	return nil
}

func isLoopbackHost(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// listen returns the socket and its own URL.
func (f listenFlags) listen(hostPort string, log *slog.Logger) (net.Listener, string, error) {
	address, err := net.ResolveTCPAddr("tcp", hostPort)
	if err != nil {
		return nil, "", fmt.Errorf("--listen takes HOST:PORT, such as 127.0.0.1:8025: %w", err)
	}
	if err := f.check(address.IP); err != nil {
		return nil, "", err
	}
	certificate := &renewedCertificate{certFile: f.TLSCert, keyFile: f.TLSKey, log: log}
	if f.TLSCert != "" {
		if err := certificate.read(); err != nil {
			return nil, "", fmt.Errorf("reading --tls-cert and --tls-key, which must be a PEM certificate and its key: %w", err)
		}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; stop what is using that address, or choose another with --listen", err)
	}
	if f.TLSCert == "" {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: certificate.get}), "https://" + listener.Addr().String(), nil
}

const certificateLasts = time.Minute

// renewedCertificate follows two files that something else renews.
type renewedCertificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
}

func (c *renewedCertificate) read() error {
	c.readAt = time.Now()
	certificate, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.current = &certificate
	}
	return err
}

func (c *renewedCertificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) > certificateLasts {
		if err := c.read(); err != nil { // a renewal may be half written
			c.log.Warn("keeping the certificate in use", "error", err)
		}
	}
	return c.current, nil
}

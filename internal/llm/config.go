package llm

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// API names a wire format.
type API string

// The supported formats. Ollama, llama.cpp and vLLM speak OpenAI's.
const (
	OpenAI    API = "openai"
	Anthropic API = "anthropic"
)

// Config says which model to ask, and where.
type Config struct {
	API API `json:"api"`
	// URL is the API's base, such as http://127.0.0.1:11434/v1.
	URL   string `json:"url"`
	Model string `json:"model"`
	// Key is left out of JSON, so that it is stored only on purpose.
	Key     string        `json:"-"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Patience returns the timeout in force.
func (c Config) Patience() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

// Unencrypted reports whether calls would leave this machine in the clear.
func (c Config) Unencrypted() bool {
	base, err := url.Parse(c.URL)
	return err == nil && base.Scheme == "http" && base.Hostname() != "localhost" && !net.ParseIP(base.Hostname()).IsLoopback()
}

// isNearby reports whether a host is on this machine or a private network.
func isNearby(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip) // the last is Tailscale's
	}
	return !strings.Contains(host, ".") || slices.ContainsFunc([]string{".local", ".internal", ".lan", ".home.arpa", ".svc", ".ts.net"},
		func(suffix string) bool { return strings.HasSuffix(strings.ToLower(host), suffix) })
}

// base checks the configuration, and returns its URL.
func (c Config) base() (*url.URL, error) {
	base, err := url.Parse(c.URL)
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("the model's URL must look like https://HOST/v1 or http://127.0.0.1:11434/v1")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the model's URL must hold no password or query: give the key separately")
	case base.Scheme == "http" && !isNearby(base.Hostname()):
		return nil, errors.New("http:// would carry mail and the key across the Internet in the clear: use https://, or a private address")
	case strings.TrimSpace(c.Model) == "":
		return nil, errors.New("the model has no name: give the one that the endpoint lists")
	case strings.ContainsFunc(c.Key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the model's key holds a space or a character outside ASCII: copy it again")
	case c.Timeout < 0:
		return nil, errors.New("the model's timeout is negative: give a duration such as 30s")
	}
	return base, nil
}

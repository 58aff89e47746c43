package extractor

import (
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// findLinks adds the hosts of the web addresses written in a text.
func (r *reader) findLinks(text string) {
	for from := 0; len(r.Card.LinkHosts) < maxLinkHosts; {
		i := strings.Index(text[from:], "://")
		if i < 0 {
			return
		}
		i += from
		if from = i + len("://"); i >= 4 && (strings.EqualFold(text[i-4:i], "http") || strings.EqualFold(text[i-4:i], "ttps")) {
			r.addHost(text[from:])
		}
	}
}

func (r *reader) addLink(href string) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(href), ":")
	if strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https") {
		r.addHost(strings.TrimLeft(rest, `/\`))
	}
}

// addHost adds the host that a browser would visit, given what follows "://".
// An international name is in its xn-- form, where a look-alike shows.
func (r *reader) addHost(s string) {
	if len(r.Card.LinkHosts) == maxLinkHosts {
		return
	}
	s = s[:min(len(s), 1000)]
	if end := strings.IndexAny(s, "/?#\\ \t\n<>\"'"); end >= 0 {
		s = s[:end]
	}
	s = s[strings.LastIndexByte(s, '@')+1:]
	if end := strings.IndexAny(s, ":,;()[]*|!"); end >= 0 {
		s = s[:end]
	}
	host := strings.ToLower(strings.TrimRight(s, ".”’»"))
	if !isHost(host) {
		host, _ = idna.Lookup.ToASCII(host)
	}
	size := len(host)
	for _, known := range r.Card.LinkHosts {
		size += len(known)
	}
	if isHost(host) && size <= maxHostNames && !slices.Contains(r.Card.LinkHosts, host) {
		r.Card.LinkHosts = append(r.Card.LinkHosts, host)
	}
}

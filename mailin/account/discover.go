package account

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
)

type provider struct {
	domains    []string
	imap, smtp Endpoint
	filesSent  bool
	oauth      string // a name that knownOAuth knows
	advice     string // for a refused password
}

func providers() []provider {
	imaps := func(host string) Endpoint { return Endpoint{Scheme: "imaps", Host: host, Port: 993} }
	smtps := func(host string) Endpoint { return Endpoint{Scheme: "smtps", Host: host, Port: 465} }
	submission := func(host string) Endpoint { return Endpoint{Scheme: "smtp", Host: host, Port: 587} }
	const appPassword = "this provider takes an app password, not the one you sign in with on the web"
	const noPasswords = "Microsoft takes no passwords over IMAP, so sign in with OAuth"
	return []provider{
		{[]string{"gmail.com", "googlemail.com"}, imaps("imap.gmail.com"), smtps("smtp.gmail.com"), true, "google", appPassword},
		{[]string{"outlook.com", "hotmail.com", "live.com", "msn.com", "outlook.it", "hotmail.it", "live.it", "outlook.es", "hotmail.es", "hotmail.co.uk"},
			imaps("outlook.office365.com"), submission("smtp-mail.outlook.com"), true, "microsoft", noPasswords},
		{nil, imaps("outlook.office365.com"), submission("smtp.office365.com"), true, "microsoft", noPasswords},
		{[]string{"fastmail.com", "fastmail.fm"}, imaps("imap.fastmail.com"), smtps("smtp.fastmail.com"), false, "", appPassword},
		{[]string{"icloud.com", "me.com", "mac.com"}, imaps("imap.mail.me.com"), submission("smtp.mail.me.com"), false, "", appPassword},
		{[]string{"yahoo.com", "ymail.com", "yahoo.it", "yahoo.es"}, imaps("imap.mail.yahoo.com"), smtps("smtp.mail.yahoo.com"), false, "", appPassword},
		{[]string{"proton.me", "protonmail.com", "pm.me"}, Endpoint{Scheme: "imap", Host: "127.0.0.1", Port: 1143},
			Endpoint{Scheme: "smtp", Host: "127.0.0.1", Port: 1025}, true, "", ""},
	}
}

// providerAt knows a provider by its IMAP host. Of two, the later serves
// customers' own domains.
func providerAt(host string) (provider, bool) {
	for _, p := range slices.Backward(providers()) {
		if p.imap.Host == host && !isLoopback(host) {
			return p, true
		}
	}
	return provider{}, false
}

// Resolver is the part of net.Resolver that discovery uses.
type Resolver interface {
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
	LookupMX(ctx context.Context, name string) ([]*net.MX, error)
}

// Discover finds the servers for an address: by its provider, by its domain's
// SRV records (RFC 6186, RFC 8314), or by a known provider's MX.
func Discover(ctx context.Context, resolver Resolver, address string) (imap, smtp Endpoint, err error) {
	if !IsAddress(address) {
		return imap, smtp, fmt.Errorf("%q is not a mail address", address)
	}
	domain := strings.ToLower(address[strings.LastIndexByte(address, '@')+1:])
	for _, p := range providers() {
		if slices.Contains(p.domains, domain) {
			return p.imap, p.smtp, nil
		}
	}
	// DNS answers can be forged, and the password goes where they point.
	vouched := func(e Endpoint) bool { return e.Host == domain || strings.HasSuffix(e.Host, "."+domain) }
	if imap = lookUpService(ctx, resolver, domain, "imaps", "imap", "imap"); imap.Host != "" {
		if known, ok := providerAt(imap.Host); ok {
			return known.imap, known.smtp, nil
		}
		if imap.User = address; !vouched(imap) {
			return Endpoint{}, smtp, fmt.Errorf("DNS says that the mail of %s is at %q, outside that domain; "+
				"if that is your provider, give the URL %q", domain, imap.Host, imap)
		}
		if smtp = lookUpService(ctx, resolver, domain, "submissions", "submission", "smtp"); !vouched(smtp) {
			smtp = Endpoint{}
		}
		return imap, smtp, nil
	}
	exchangers, _ := resolver.LookupMX(ctx, domain+".")
	for _, mx := range exchangers {
		for suffix, host := range map[string]string{
			".google.com.": "imap.gmail.com", ".googlemail.com.": "imap.gmail.com", ".protection.outlook.com.": "outlook.office365.com",
			".messagingengine.com.": "imap.fastmail.com", ".mail.icloud.com.": "imap.mail.me.com", ".mx.microsoft.": "outlook.office365.com",
		} {
			if strings.HasSuffix(strings.ToLower(mx.Host), suffix) {
				known, _ := providerAt(host)
				return known.imap, known.smtp, nil
			}
		}
	}
	return imap, smtp, fmt.Errorf("found no mail server for %s; give its URL, as imaps://USER@HOST", domain)
}

func lookUpService(ctx context.Context, resolver Resolver, domain, tlsService, plainService, scheme string) Endpoint {
	for _, try := range [][2]string{{tlsService, scheme + "s"}, {plainService, scheme}} {
		// A target of "." says that there is no such service.
		if _, records, _ := resolver.LookupSRV(ctx, try[0], "tcp", domain+"."); len(records) > 0 && records[0].Target != "." {
			return Endpoint{Scheme: try[1], Host: strings.ToLower(strings.TrimSuffix(records[0].Target, ".")), Port: int(records[0].Port)}
		}
	}
	return Endpoint{}
}

package policy

import (
	"fmt"
	"strings"

	"golang.org/x/net/idna"
)

// Domain returns a domain name as DNS holds it: lower case, in ASCII, with no
// final dot.
func Domain(name string) (string, error) {
	// The mapping is a browser's, which makes one name of all its spellings, but "_" is let through.
	ascii, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(strings.TrimSpace(name))
	ascii = strings.TrimSuffix(ascii, ".")
	if err != nil || !strings.Contains(ascii, ".") || !IsName(ascii) {
		return "", fmt.Errorf("%.80q is not a domain name such as example.org", name)
	}
	return ascii, nil
}

// IsName reports whether s is one or more lower-case DNS labels.
func IsName(s string) bool {
	for label := range strings.SplitSeq(s, ".") {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(s) <= 253
}

// Within reports whether name is domain or lies below it.
func Within(name, domain string) bool {
	return name == domain || strings.HasSuffix(name, "."+domain)
}

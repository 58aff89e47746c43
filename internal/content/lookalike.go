package content

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"chiusa/internal/content/words"
)

// Known is the set of correspondents that a stranger might imitate. The zero
// value is empty. Once filled, it is safe for concurrent use.
type Known struct {
	addresses map[string]bool
	domains   map[string]bool // organisational
	// byShape holds each domain under its shape and, to find one slip of the
	// pen by look-up alone, under its shape less any one letter.
	byShape map[string][]site
	names   map[string][]string // a name's shape to the addresses that use it
}

// Imitation says whom a sender resembles.
type Imitation struct {
	// Name is set when the display name is the likeness, not the domain.
	Name bool
	// Of is the known domain or, for a name, the known address.
	Of string
}

// site is an organisational domain.
type site struct {
	domain, label string
	shape         string // of the label
}

// minSlip is the shortest label in which one wrong letter is suspect: shorter
// ones are a letter apart by chance.
const minSlip = 6

// Add records a correspondent. name may be empty.
func (k *Known) Add(name, address string) {
	if k.addresses == nil {
		*k = Known{map[string]bool{}, map[string]bool{}, map[string][]site{}, map[string][]string{}}
	}
	address = strings.ToLower(address)
	k.addresses[address] = true
	if shape := nameShape(name); shape != "" && !slices.Contains(k.names[shape], address) {
		k.names[shape] = append(k.names[shape], address)
	}
	if s := siteOf(address); s.label != "" && !k.domains[s.domain] {
		k.domains[s.domain] = true
		for _, key := range s.keys() {
			k.byShape[key] = append(k.byShape[key], s)
		}
	}
}

// Imitated reports whether a sender who is not known resembles one who is.
func (k *Known) Imitated(name, address string) (Imitation, bool) {
	address = strings.ToLower(address)
	if k.addresses[address] {
		return Imitation{}, false
	}
	s := siteOf(address)
	if !k.domains[s.domain] && !s.isPublicProvider() {
		if domain, ok := k.resembled(s, address); ok {
			return Imitation{Of: domain}, true
		}
	}
	// A display name that is itself a known address.
	for field := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(` <>()"',`, r) }) {
		if k.addresses[field] {
			return Imitation{Name: true, Of: field}, true
		}
	}
	bearers := k.names[nameShape(name)]
	colleague := func(known string) bool { return siteOf(known).domain == s.domain && !s.isPublicProvider() }
	if len(bearers) > 0 && !slices.ContainsFunc(bearers, colleague) {
		return Imitation{Name: true, Of: bearers[0]}, true
	}
	return Imitation{}, false
}

func (k *Known) resembled(s site, address string) (string, bool) {
	for _, key := range s.keys() {
		for _, known := range k.byShape[key] {
			if s.shape == known.shape || len(known.label) >= minSlip && oneSlipApart(s.shape, known.shape) {
				return known.domain, true
			}
		}
	}
	// A known name as a part of another: acme-billing.example, acme.example.evil.example.
	host := address[strings.LastIndexByte(address, '@')+1:]
	for rest := host; strings.Contains(rest, "."); _, rest, _ = strings.Cut(rest, ".") {
		for i, c := range rest {
			if (c == '.' || c == '-') && k.domains[strings.ReplaceAll(rest[:i], "-", ".")] {
				return strings.ReplaceAll(rest[:i], "-", "."), true
			}
		}
	}
	for _, i := range []int{strings.IndexByte(s.label, '-'), strings.LastIndexByte(s.label, '-')} {
		if i < 0 {
			break
		}
		for _, part := range []string{shape(s.label[:i]), shape(s.label[i+1:])} {
			for _, known := range k.byShape[part] {
				if known.shape == part && len(part) >= 4 && !known.isPublicProvider() {
					return known.domain, true
				}
			}
		}
	}
	return "", false
}

func siteOf(address string) site {
	const longestHost = 253
	host := strings.TrimSuffix(address[strings.LastIndexByte(address, '@')+1:], ".")
	if len(host) > longestHost {
		return site{}
	}
	if ascii, err := idna.ToASCII(host); err == nil {
		host = ascii
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		return site{domain: host}
	}
	label, _, _ := strings.Cut(domain, ".")
	if readable, err := idna.ToUnicode(label); err == nil {
		label = readable
	}
	return site{domain, label, shape(label)}
}

func (s site) keys() []string {
	keys := []string{s.shape}
	if len(s.shape) >= minSlip-1 {
		for i := range len(s.shape) {
			keys = append(keys, s.shape[:i]+s.shape[i+1:])
		}
	}
	return keys
}

// isPublicProvider reports whether anyone can have an address at the domain.
// Such domains resemble each other, and sharing one makes nobody a colleague.
func (s site) isPublicProvider() bool {
	switch s.domain {
	case "gmail.com", "googlemail.com", "outlook.com", "outlook.it", "outlook.es", "hotmail.com", "hotmail.it", "hotmail.es",
		"hotmail.co.uk", "live.com", "live.it", "msn.com", "yahoo.com", "yahoo.it", "yahoo.es", "yahoo.co.uk", "ymail.com", "aol.com",
		"icloud.com", "me.com", "proton.me", "protonmail.com", "gmx.com", "gmx.net", "gmx.de", "mail.com", "email.com", "fastmail.com",
		"libero.it", "virgilio.it", "tiscali.it":
		return true
	}
	return false
}

var sameShapes = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("rn", "m", "vv", "w", "0", "o", "1", "l", "i", "l", "3", "e", "5", "s", "-", "")
})

// shape is the same for two words that look the same at a glance.
func shape(s string) string { return sameShapes().Replace(words.Fold(s)) }

// nameShape ignores the order of a name's parts. It is empty for a single
// word: many people are "Anna" or "Billing".
func nameShape(name string) string {
	parts := strings.FieldsFunc(shape(name), func(r rune) bool { return !unicode.IsLetter(r) })
	parts = slices.DeleteFunc(parts, func(part string) bool { return len(part) < 2 })
	role := func(part string) bool { return strings.Contains(roleShapes(), " "+part+" ") }
	if len(parts) < 2 || !slices.ContainsFunc(parts, func(part string) bool { return !role(part) }) {
		return ""
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

var roleShapes = sync.OnceValue(func() string { return shape(roleWords) })

// roleWords make up names that every organisation uses.
const roleWords = " account accounts payable receivable billing customer service services support team sales care help desk no reply mail " +
	"delivery system subsystem department ufficio servizio clienti assistenza amministrazione acquisti atencion al cliente servicio soporte departamento de "

// oneSlipApart reports whether one added, dropped, changed or swapped letter
// turns a into b.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

package extractor

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/emersion/go-msgauth/dkim"
	"golang.org/x/net/publicsuffix"

	"chiusa/extractor/rfc822"
)

// verifyDKIM checks the bytes as they were fetched, before any repair. The
// library fails signatures with l=, SHA-1 or RSA keys under 1,024 bits.
func (r *Result) verifyDKIM(raw []byte, message *rfc822.Message, lookup lookupFunc) {
	auth, header := &r.Card.Auth, message.Header
	if auth.DKIM = DKIMNone; header.Count("DKIM-Signature") == 0 {
		return
	}
	// The verifier skips a stray line in the header, which we may show as the body.
	if auth.DKIM = DKIMFail; message.HeaderMended {
		return
	}
	verifications, err := dkim.VerifyWithOptions(bytes.NewReader(raw), &dkim.VerifyOptions{LookupTXT: lookup, MaxVerifications: maxSignatures})
	if err != nil && !errors.Is(err, dkim.ErrTooManySignatures) {
		return
	}
	alignedUnknown := false
	for _, v := range verifications {
		domain := strings.ToLower(v.Domain)
		isAligned := r.Headers.SingleFrom && aligned(domain, r.Card.From.Domain())
		switch {
		case dkim.IsTempFail(v.Err):
			alignedUnknown = alignedUnknown || isAligned
			if auth.DKIM == DKIMFail {
				auth.DKIM = DKIMTempError
			}
		case v.Err != nil:
		case isAligned && len(r.Signed.Recipients) == 0:
			auth.DKIM, auth.Domain, auth.Aligned = DKIMPass, domain, true
			r.Signed = r.signed(domain, v.HeaderKeys, header)
		case auth.DKIM != DKIMPass:
			auth.DKIM, auth.Domain = DKIMPass, domain
		}
	}
	// A third party's pass must not hide that the sender's own may yet verify.
	if alignedUnknown && !auth.Aligned {
		auth.DKIM, auth.Domain = DKIMTempError, ""
	}
}

// signed says what an aligned signature vouches for. A signature covers the last
// copy of a header and clients show the first, so a second copy of one that
// changes the card voids it; so does an unsigned one that changes its words.
func (r *Result) signed(domain string, keys []string, header rfc822.Header) Signed {
	covers := func(name string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, name) })
	}
	for _, name := range []string{"From", "To", "Cc", "Reply-To", "Subject", "Date", "Content-Type", "Content-Transfer-Encoding", "Content-Disposition"} {
		if header.Count(name) > 1 {
			return Signed{}
		}
	}
	if header.Count("Subject") > 0 && !covers("Subject") {
		return Signed{}
	}
	signed := Signed{Domain: domain}
	for _, field := range []struct {
		name      string
		addresses []Address
	}{{"To", r.Headers.To}, {"Cc", r.Headers.Cc}} {
		for _, a := range field.addresses {
			if covers(field.name) {
				signed.Recipients = append(signed.Recipients, a.Address)
			}
		}
	}
	if covers("Date") {
		signed.Date = rfc822.Date(header.Get("Date"))
	}
	return signed
}

// aligned is DMARC's relaxed alignment: both names have one organisational domain.
func aligned(a, b string) bool {
	if a == b {
		return a != ""
	}
	orgA, errA := publicsuffix.EffectiveTLDPlusOne(a)
	orgB, errB := publicsuffix.EffectiveTLDPlusOne(b)
	return errA == nil && errB == nil && orgA == orgB
}

// providerResults reads the topmost Authentication-Results, if it is the
// provider's. A sender can write the ones below it, so they never count.
func providerResults(header rfc822.Header, authServID string) ProviderResults {
	var found ProviderResults
	if authServID == "" {
		return found
	}
	id, results := rfc822.AuthResults(header.Get("Authentication-Results"))
	if authServID == Microsoft {
		authServID = ""
	}
	if !strings.EqualFold(id, authServID) {
		return found
	}
	for _, r := range results {
		switch {
		case r.Method == "spf" && found.SPF == "":
			found.SPF = r.Result
		case r.Method == "dmarc" && found.DMARC == "":
			found.DMARC = r.Result
		case r.Method == "dkim" && found.DKIM != "pass": // one result for each signature
			found.DKIM = r.Result
		}
	}
	return found
}

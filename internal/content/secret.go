package content

import (
	"strings"

	"chiusa/internal/content/words"
)

// keyPrefixes begin the API keys of widely used services.
var keyPrefixes = [...]string{"AKIA", "AIza", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-", "sk_live_", "eyJhbGci"}

const shortestKey = 20

// findSecret finds what is known by its shape in any language: an API key, a
// payment card number or a US social security number. A bank account is not a
// secret: every invoice has one.
func findSecret(t *words.Text) (start, end int, ok bool) {
	// A bit for the first two letters of each prefix rules out nearly every word.
	var keyOpenings [32]uint32
	for _, prefix := range keyPrefixes {
		keyOpenings[prefix[0]&31] |= 1 << (prefix[1] & 31)
	}
	for i, token := range t.Tokens {
		start = int(token.Start)
		length := 0
		switch rest := t.Source[start:]; {
		case token.IsNumber():
			if gap := t.Before(i); i == 0 || gap != "" && (len(gap) > 1 || gap == "\n" || gap == ":" || gap == " " && !t.Tokens[i-1].IsNumber()) {
				length = max(cardLength(rest), socialSecurityLength(rest))
			}
		case len(rest) >= shortestKey && keyOpenings[rest[0]&31]&(1<<(rest[1]&31)) != 0:
			if start == 0 || !isKeyByte(t.Source[start-1]) {
				length = keyLength(rest)
			}
		}
		if length > 0 {
			return start, start + length, true
		}
	}
	return 0, 0, false
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isKeyByte(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 26 || c == '_' || c == '-' }

func keyLength(s string) int {
	for _, prefix := range keyPrefixes {
		if !strings.HasPrefix(s, prefix) {
			continue
		}
		n := 0
		for n < len(s) && isKeyByte(s[n]) {
			n++
		}
		// A hyphenated name such as sk-learn-for-beginners has no digits or capitals.
		if body := s[len(prefix):n]; n >= shortestKey && strings.ContainsAny(body, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
			return n
		}
	}
	return 0
}

// cardLength returns the length of the card number that s begins with, or zero.
func cardLength(s string) int {
	if s[0] < '3' || s[0] > '6' {
		return 0
	}
	want := 16
	if s[0] == '3' {
		want = 15 // American Express
	}
	n, sum, group := 0, 0, 0
	for digits := 0; digits < want; n++ {
		switch {
		case n < len(s) && isDigit(s[n]):
			d := int(s[n] - '0')
			if (want-digits)%2 == 0 {
				d = d*2%10 + d/5
			}
			sum, digits, group = sum+d, digits+1, group+1
		case n < len(s) && (s[n] == ' ' || s[n] == '-') && group >= 4:
			group = 0
		default:
			return 0
		}
	}
	if sum%10 != 0 || n < len(s) && isKeyByte(s[n]) {
		return 0
	}
	return n
}

func socialSecurityLength(s string) int {
	const shape = "000-00-0000"
	if len(s) < len(shape) || len(s) > len(shape) && isKeyByte(s[len(shape)]) {
		return 0
	}
	for i := range len(shape) {
		if shape[i] == '-' && s[i] != '-' || shape[i] == '0' && !isDigit(s[i]) {
			return 0
		}
	}
	return len(shape)
}

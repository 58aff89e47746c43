package auth

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
)

func TestThrottle(t *testing.T) {
	global := dbtest.OpenDB(t, dbtest.Config(t), db.Main).Global()
	now := time.Now()
	allowed := func(name, from string, right bool) bool {
		attempt := Attempt{Name: name, From: netip.MustParseAddr(from)}
		err := global.Write(t.Context(), func(tx *db.Tx) error {
			if err := attempt.Charge(t.Context(), tx, now); err != nil || !right {
				return err
			}
			return attempt.Refund(t.Context(), tx)
		})
		if err != nil && !errors.Is(err, ErrThrottled) {
			t.Fatal(err)
		}
		return err == nil
	}
	for i := range attemptsPerAddress + 1 {
		if !allowed("sam", "192.0.2.1", true) {
			t.Fatal("right passwords were counted")
		}
		if got := allowed("ada", fmt.Sprint("198.51.100.", i), false); got != (i < attemptsPerName) {
			t.Fatalf("guess %d at one name: allowed = %v", i+1, got)
		}
		if got := allowed(fmt.Sprint("name", i), fmt.Sprint("2001:db8::", i), false); got != (i < attemptsPerAddress) {
			t.Fatalf("guess %d from one network: allowed = %v", i+1, got)
		}
	}
	if now = now.Add(attemptWindow); !allowed("ada", "2001:db8::1", false) {
		t.Error("the window did not end")
	}
}

func TestAPassWorksOnlyAsItsKindAndInItsTime(t *testing.T) {
	global := dbtest.OpenDB(t, dbtest.Config(t), db.Main).Global()
	kinds := []PassKind{SignInLink, Invitation, BrowserSession, CloneToken}
	for _, kind := range kinds {
		err := global.Write(t.Context(), func(tx *db.Tx) error {
			secret, err := IssuePass(t.Context(), tx, Pass{Kind: kind, Name: "ada"})
			for _, asked := range kinds {
				if _, err := FindPass(t.Context(), tx, asked, secret); (err == nil) != (asked == kind) {
					t.Errorf("a %s taken as a %s: %v", kind, asked, err)
				}
			}
			err = errors.Join(err, tx.Exec(t.Context(), `UPDATE passes SET expires = $1`, time.Now()))
			if _, err := FindPass(t.Context(), tx, kind, secret); !errors.Is(err, ErrBadPass) {
				t.Errorf("an expired %s: %v", kind, err)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnIssuerMustBeConfidential(t *testing.T) {
	for issuer, want := range map[string]bool{
		"https://id.example.com": true, "http://127.0.0.1:5556": true,
		"http://id.example.com": false, "http://localhost.example.com": false, "id.example.com": false,
	} {
		if confidential(issuer) != want {
			t.Errorf("confidential(%q) != %v", issuer, want)
		}
	}
}

func TestASealOpensOnlyWithItsSecretAndPurpose(t *testing.T) {
	bound := Pass{browser: hashBrowserKey("key")}.Seal("cookie")
	sealed := bound.Close("form", "default")
	if text, ok := bound.Open("form", sealed); !ok || text != "default" {
		t.Errorf("opened as %q, %v", text, ok)
	}
	for what, open := range map[string]func() (string, bool){
		"for another purpose":   func() (string, bool) { return bound.Open("flash", sealed) },
		"with the cookie alone": func() (string, bool) { return Pass{}.Seal("cookie").Open("form", sealed) },
		"cut short":             func() (string, bool) { return bound.Open("form", sealed[:8]) },
		"with no secret":        func() (string, bool) { return Seal{}.Open("form", Seal{}.Close("form", "default")) },
	} {
		if _, ok := open(); ok {
			t.Errorf("it opens %s", what)
		}
	}
}

func TestAPasswordsLengthIsCountedInCharacters(t *testing.T) {
	for length, want := range map[int]bool{MinPassword - 1: false, MinPassword: true, MaxPassword: true, MaxPassword + 1: false} {
		if _, err := HashPassword(t.Context(), strings.Repeat("è", length)); (err == nil) != want {
			t.Errorf("%d characters: %v", length, err)
		}
	}
}

package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
)

func TestAnAddressLeftOutOfTheIDTokenComesFromUserInfo(t *testing.T) {
	signer, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	handshake := Handshake{Secret: "secret"}
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: signer.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	for userInfo, want := range map[string]string{
		`{"sub":"1","email":"Kim@example.com","email_verified":true}`: "kim@example.com",
		`{"sub":"2","email":"kim@example.com","email_verified":true}`: "",
		`{"sub":"1","email":"kim@example.com"}`:                       "",
		`out of order`:                                                "",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			issuer := "http://" + r.Host
			w.Header().Set("Content-Type", "application/json")
			switch r.URL.Path {
			case "/keys":
				keys.ServeHTTP(w, r)
			case "/userinfo":
				fmt.Fprint(w, userInfo)
			case "/token":
				claims := fmt.Sprintf(`{"iss":%q,"aud":"chiusa","sub":"1","exp":%d,"nonce":%q}`, issuer, time.Now().Add(time.Hour).Unix(), handshake.derive("nonce"))
				fmt.Fprintf(w, `{"access_token":"a","id_token":%q}`, oidctest.SignIDToken(signer, "k", oidc.RS256, claims))
			default:
				fmt.Fprintf(w, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/auth","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys","userinfo_endpoint":"%[1]s/userinfo"}`, issuer)
			}
		}))
		who, _, err := SSO{Issuer: server.URL, ClientID: "chiusa"}.Finish(t.Context(), handshake, url.Values{"state": {Seal{handshake.Secret}.Close("state", "")}})
		server.Close()
		if err != nil || who != (Identity{server.URL + " 1", want}) {
			t.Errorf("%s: got %+v, %v", userInfo, who, err)
		}
	}
}

func TestAProviderIsHeldToHTTPSAndToShortAnswers(t *testing.T) {
	for configuration, want := range map[string]string{
		`"authorization_endpoint":"ftp://127.0.0.1/auth"`:                                 "no https sign-in page",
		`"authorization_endpoint":"ISSUER/auth","token_endpoint":"ftp://127.0.0.1/token"`: "must use https",
		`"padding":"` + strings.Repeat("a", 2<<20) + `"`:                                  "too large",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, strings.ReplaceAll(`{"issuer":"ISSUER",`+configuration+`}`, "ISSUER", "http://"+r.Host))
		}))
		_, err := SSO{Issuer: server.URL, ClientID: "chiusa"}.redeem(withSSOClient(t.Context()), Handshake{}, "code")
		server.Close()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", configuration, err, want)
		}
	}
}

package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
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
				fmt.Fprintf(w, `{"issuer":"%[1]s","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys","userinfo_endpoint":"%[1]s/userinfo"}`, issuer)
			}
		}))
		who, err := SSO{Issuer: server.URL, ClientID: "chiusa"}.Finish(t.Context(), handshake, url.Values{"state": {handshake.derive("state")}})
		server.Close()
		if err != nil || who != (Identity{server.URL + " 1", want}) {
			t.Errorf("%s: got %+v, %v", userInfo, who, err)
		}
	}
}

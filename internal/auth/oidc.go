package auth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// SSO names an OpenID Connect provider, and what chiusa is registered as there.
type SSO struct {
	Issuer       string `json:"issuer"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
}

// Identity is whom a provider vouches for.
type Identity struct {
	ID            string // the issuer and its subject
	VerifiedEmail string // empty unless the provider verified it
}

// Handshake is one sign-in in progress. Its state, nonce and PKCE verifier all
// derive from a secret that only the browser keeps, so any node can finish it.
type Handshake struct {
	Secret      string
	RedirectURL string
}

func (h Handshake) derive(purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + h.Secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

const ssoTimeout = 15 * time.Second

// SSOSessionLifetime is short, so that whom the provider disables is soon out.
const SSOSessionLifetime = 24 * time.Hour

// Check asks the provider to describe itself.
func (s SSO) Check(ctx context.Context) error {
	_, _, err := s.discover(ctx, Handshake{})
	return err
}

func (s SSO) discover(ctx context.Context, h Handshake) (*oidc.Provider, oauth2.Config, error) {
	if !confidential(s.Issuer) || s.ClientID == "" {
		return nil, oauth2.Config{}, errors.New("single sign-on needs an https issuer and a client id; set them with 'chiusa user sso set'")
	}
	provider, err := oidc.NewProvider(withSSOClient(ctx), s.Issuer)
	if err != nil {
		return nil, oauth2.Config{}, fmt.Errorf("asking %s for its OpenID configuration: %.300s", s.Issuer, err.Error())
	}
	if !confidential(provider.Endpoint().AuthURL) {
		return nil, oauth2.Config{}, fmt.Errorf("%s names no https sign-in page; check the issuer", s.Issuer)
	}
	return provider, oauth2.Config{
		ClientID: s.ClientID, ClientSecret: s.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: h.RedirectURL, Scopes: []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func withSSOClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: ssoTimeout, Transport: confidentialTransport{}})
}

// confidentialTransport keeps secrets, tokens and keys off plain HTTP, whichever
// endpoint the provider names or redirects to, and bounds the answers.
type confidentialTransport struct{}

func (confidentialTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	const maxAnswer = 1 << 20
	if !confidential(request.URL.String()) {
		return nil, errors.New("the provider must use https here")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

func confidential(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}

// Start returns the address of the provider's sign-in page. Finish gives back
// the invitation, if any: it travels sealed in the state, so that neither the
// provider nor a holder of the handshake's cookie can read it.
func (s SSO) Start(ctx context.Context, h Handshake, invitation string) (string, error) {
	_, config, err := s.discover(ctx, h)
	if err != nil {
		return "", err
	}
	state := Seal{h.Secret}.Close("state", invitation)
	return config.AuthCodeURL(state, oidc.Nonce(h.derive("nonce")), oauth2.S256ChallengeOption(h.derive("verifier"))), nil
}

// Finish checks the query with which the provider sent the browser back.
func (s SSO) Finish(ctx context.Context, h Handshake, answer url.Values) (who Identity, invitation string, err error) {
	invitation, ours := Seal{h.Secret}.Open("state", answer.Get("state"))
	switch {
	case !ours:
		err = errors.New("this sign-in was not started in this browser, or took too long; start again")
	case answer.Has("error"):
		err = fmt.Errorf("the provider refused the sign-in: %.80s", answer.Get("error"))
	default:
		who, err = s.redeem(withSSOClient(ctx), h, answer.Get("code"))
	}
	return who, invitation, err
}

// idClaims are those of an ID token that go-oidc leaves to its caller.
type idClaims struct {
	IssuedTo string `json:"azp"`
	Email    string `json:"email"`
	Verified any    `json:"email_verified"` // some providers send a string
}

func (s SSO) redeem(ctx context.Context, h Handshake, code string) (Identity, error) {
	provider, config, err := s.discover(ctx, h)
	if err != nil {
		return Identity{}, err
	}
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(h.derive("verifier")))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its body may repeat the request, and so our secret.
		return Identity{}, fmt.Errorf("the provider refused our request (%s %.80s); check the client id and secret", refusal.Response.Status, refusal.ErrorCode)
	}
	if err != nil {
		return Identity{}, fmt.Errorf("finishing the sign-in with the provider: %w", err)
	}
	subject, claims, err := s.verify(ctx, provider, h, token)
	if err != nil {
		return Identity{}, err
	}
	if claims.Verified == nil {
		// Okta and Authelia keep the address for the UserInfo endpoint (OpenID Connect Core §5.4).
		// If that fails there is no address, which only a first sign-in needs.
		info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err == nil && info.Subject == subject {
			claims.Email, claims.Verified = info.Email, info.EmailVerified
		}
	}
	// Not the token's own issuer, which Google spells in two ways.
	who := Identity{ID: s.Issuer + " " + subject}
	if claims.Verified == true || claims.Verified == "true" {
		who.VerifiedEmail = strings.Map(lowerASCII, claims.Email)
	}
	return who, nil
}

// verify validates the ID token (OpenID Connect Core §3.1.3.7). Further
// audiences are trusted only in a token that says it was issued to us.
func (s SSO) verify(ctx context.Context, provider *oidc.Provider, h Handshake, token *oauth2.Token) (subject string, claims idClaims, err error) {
	signed, _ := token.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: s.ClientID}).Verify(ctx, signed)
	if err == nil {
		err = id.Claims(&claims)
	}
	switch {
	case err != nil:
		return "", claims, fmt.Errorf("the provider's ID token is not valid: %w", err)
	case claims.IssuedTo != s.ClientID && (claims.IssuedTo != "" || len(id.Audience) > 1):
		return "", claims, errors.New("the provider's ID token was issued to another client; check the client id")
	case id.Nonce != h.derive("nonce") || id.Subject == "":
		return "", claims, errors.New("the provider's ID token is not for this sign-in; start again")
	}
	return id.Subject, claims, nil
}

// lowerASCII leaves other letters alone: the Kelvin sign would otherwise become a k.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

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
		return nil, oauth2.Config{}, fmt.Errorf("asking %s for its OpenID configuration: %w", s.Issuer, err)
	}
	return provider, oauth2.Config{
		ClientID: s.ClientID, ClientSecret: s.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: h.RedirectURL, Scopes: []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func withSSOClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: ssoTimeout})
}

func confidential(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}

// Start returns the address of the provider's sign-in page.
func (s SSO) Start(ctx context.Context, h Handshake) (string, error) {
	_, config, err := s.discover(ctx, h)
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(h.derive("state"), oidc.Nonce(h.derive("nonce")), oauth2.S256ChallengeOption(h.derive("verifier"))), nil
}

// Finish checks the query with which the provider sent the browser back.
func (s SSO) Finish(ctx context.Context, h Handshake, answer url.Values) (Identity, error) {
	if h.Secret == "" || answer.Get("state") != h.derive("state") {
		return Identity{}, errors.New("this sign-in was not started in this browser, or took too long; start again")
	}
	if refusal := answer.Get("error"); refusal != "" {
		return Identity{}, fmt.Errorf("the provider refused the sign-in: %.80s", refusal)
	}
	provider, config, err := s.discover(ctx, h)
	if err != nil {
		return Identity{}, err
	}
	token, err := config.Exchange(withSSOClient(ctx), answer.Get("code"), oauth2.VerifierOption(h.derive("verifier")))
	if refusal := (*oauth2.RetrieveError)(nil); errors.As(err, &refusal) {
		// Its body may repeat the request, and so our secret.
		return Identity{}, fmt.Errorf("the provider refused our request (%s %.80s); check the client id and secret", refusal.Response.Status, refusal.ErrorCode)
	}
	if err != nil {
		return Identity{}, fmt.Errorf("finishing the sign-in with the provider: %w", err)
	}
	signed, _ := token.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: s.ClientID}).Verify(ctx, signed)
	if err != nil {
		return Identity{}, fmt.Errorf("the provider's ID token is not valid: %w", err)
	}
	if id.Nonce != h.derive("nonce") || id.Subject == "" {
		return Identity{}, errors.New("the provider's ID token is not for this sign-in; start again")
	}
	var claims struct {
		Email    string `json:"email"`
		Verified any    `json:"email_verified"` // some providers send a string
	}
	if err := id.Claims(&claims); err != nil {
		return Identity{}, fmt.Errorf("reading the provider's ID token: %w", err)
	}
	if claims.Verified == nil {
		// Okta and Authelia keep the address for the UserInfo endpoint (OpenID Connect Core §5.4).
		// If that fails there is no address, which only a first sign-in needs.
		info, err := provider.UserInfo(withSSOClient(ctx), oauth2.StaticTokenSource(token))
		if err == nil && info.Subject == id.Subject {
			claims.Email, claims.Verified = info.Email, info.EmailVerified
		}
	}
	who := Identity{ID: id.Issuer + " " + id.Subject}
	if claims.Verified == true || claims.Verified == "true" {
		who.VerifiedEmail = strings.Map(lowerASCII, claims.Email)
	}
	return who, nil
}

// lowerASCII leaves other letters alone: the Kelvin sign would otherwise become a k.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

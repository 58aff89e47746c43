package account

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
)

// OAuth is the owner's own registration with a provider, and the token that
// it led to.
type OAuth struct {
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret,omitempty"`
	Scopes       []string `json:"scopes"`
	TokenURL     string   `json:"token_url"`
	// DeviceURL selects the device flow; otherwise AuthURL redirects to loopback.
	DeviceURL string        `json:"device_url,omitempty"`
	AuthURL   string        `json:"auth_url,omitempty"`
	Token     *oauth2.Token `json:"token,omitempty"`
}

// WithDefaults fills in the endpoints and scopes of the provider of an IMAP host.
// tenant is Microsoft's, and may be empty.
func (o *OAuth) WithDefaults(imapHost, tenant string) OAuth {
	filled, known := *o, knownOAuth(imapHost, tenant)
	filled.TokenURL = cmp.Or(o.TokenURL, known.TokenURL)
	if o.DeviceURL == "" && o.AuthURL == "" {
		filled.DeviceURL, filled.AuthURL = known.DeviceURL, known.AuthURL
	}
	if len(o.Scopes) == 0 {
		filled.Scopes = known.Scopes
	}
	return filled
}

func knownOAuth(imapHost, tenant string) OAuth {
	switch known, _ := providerAt(imapHost); known.oauth {
	case "google":
		// Google's device flow does not grant the mail scope.
		return OAuth{
			Scopes:  []string{"https://mail.google.com/"},
			AuthURL: "https://accounts.google.com/o/oauth2/v2/auth", TokenURL: "https://oauth2.googleapis.com/token",
		}
	case "microsoft":
		base := "https://login.microsoftonline.com/" + url.PathEscape(cmp.Or(tenant, "common")) + "/oauth2/v2.0/"
		return OAuth{
			Scopes:    []string{"https://outlook.office.com/IMAP.AccessAsUser.All", "https://outlook.office.com/SMTP.Send", "offline_access"},
			DeviceURL: base + "devicecode", TokenURL: base + "token",
		}
	}
	return OAuth{}
}

func (o *OAuth) config() *oauth2.Config {
	return &oauth2.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes, Endpoint: oauth2.Endpoint{
		AuthURL: o.AuthURL, DeviceAuthURL: o.DeviceURL, TokenURL: o.TokenURL, AuthStyle: oauth2.AuthStyleInParams,
	}}
}

// withTokenClient keeps a secret from following a redirect or waiting for ever.
func withTokenClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
}

// Prompt tells a person to open a page, and the code to type there if any.
type Prompt func(page, code string)

// Authorize has the person grant access in a browser, and keeps the token.
func (o *OAuth) Authorize(ctx context.Context, prompt Prompt) (err error) {
	if o.ClientID == "" {
		return errors.New("OAuth needs the client id of an application that you registered with the provider")
	}
	for _, endpoint := range []string{o.TokenURL, cmp.Or(o.DeviceURL, o.AuthURL)} {
		if endpoint == "" {
			return errors.New("this provider's OAuth endpoints are not known; give its token URL, and its device or authorization URL")
		}
		if u, err := url.Parse(endpoint); err != nil || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
			return fmt.Errorf("the OAuth endpoint %q is not an https URL", endpoint)
		}
	}
	ctx, cancel := context.WithTimeout(withTokenClient(ctx), 15*time.Minute)
	defer cancel()
	if o.DeviceURL != "" {
		o.Token, err = o.byDevice(ctx, prompt)
	} else {
		o.Token, err = o.byRedirect(ctx, prompt)
	}
	if err != nil {
		return explainOAuth(err)
	}
	if o.Token.RefreshToken == "" {
		return errors.New("the provider gave no refresh token, so access would soon end; allow the application offline access")
	}
	return nil
}

func (o *OAuth) byDevice(ctx context.Context, prompt Prompt) (*oauth2.Token, error) {
	device, err := o.config().DeviceAuth(ctx)
	if err != nil {
		return nil, err
	}
	prompt(printable(device.VerificationURI), printable(device.UserCode))
	return o.config().DeviceAccessToken(ctx, device)
}

// byRedirect is the loopback flow of RFC 8252, with PKCE.
func (o *OAuth) byRedirect(ctx context.Context, prompt Prompt) (*oauth2.Token, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintln(w, "You can close this page and go back to chiusa.")
		_ = http.NewResponseController(w).Flush()
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	config := o.config()
	config.RedirectURL = "http://" + listener.Addr().String() + "/"
	prompt(config.AuthCodeURL(state, oauth2.AccessTypeOffline, oauth2.ApprovalForce, oauth2.S256ChallengeOption(verifier)), "")
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		if refusal := answer.Get("error"); refusal != "" {
			return nil, &oauth2.RetrieveError{ErrorCode: refusal, ErrorDescription: answer.Get("error_description")}
		}
		return config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier))
	}
}

// Bearer returns an access token. It replaces o.Token first if that has
// expired or is the one that a server has just rejected.
func (o *OAuth) Bearer(ctx context.Context, rejected string) (string, error) {
	if o.Token == nil {
		return "", fmt.Errorf("%w: access was never granted", ErrSignIn)
	}
	if !o.Token.Valid() || o.Token.AccessToken == rejected {
		fresh, err := o.config().TokenSource(withTokenClient(ctx), &oauth2.Token{RefreshToken: o.Token.RefreshToken}).Token()
		if err != nil {
			return "", explainOAuth(err)
		}
		o.Token = fresh
	}
	return o.Token.AccessToken, nil
}

// explainOAuth leaves out the answer's body, which could hold a token.
func explainOAuth(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !ok:
		return fmt.Errorf("asking the provider for a token: %w", err)
	case refusal.Response != nil && (refusal.ErrorCode == "" || refusal.ErrorCode == "temporarily_unavailable" ||
		refusal.Response.StatusCode >= http.StatusTooManyRequests):
		return fmt.Errorf("asking the provider for a token: it answered with status %d", refusal.Response.StatusCode)
	}
	return fmt.Errorf("%w: the provider says %q; run 'chiusa mailbox add --replace' to grant access again",
		ErrSignIn, printable(refusal.ErrorCode+": "+refusal.ErrorDescription))
}

package workspace

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
)

// ssoSetting is the installation's, and is kept in the default workspace.
const ssoSetting db.Setting[auth.SSO] = "sso"

// SSOCallbackPath is where the provider sends people back.
const SSOCallbackPath = "/signin/sso/callback"

// SSO returns the single sign-on provider, without its secret. Its Issuer is empty if there is none.
func (in *Installation) SSO(ctx context.Context) (auth.SSO, error) {
	sso, err := in.sso(ctx)
	sso.ClientSecret = ""
	return sso, err
}

func (in *Installation) sso(ctx context.Context) (auth.SSO, error) {
	return ssoSetting.Get(ctx, in.main.Workspace(DefaultName))
}

// SetSSO stores a provider once it has answered. The zero value turns single sign-on off.
func (in *Installation) SetSSO(ctx context.Context, sso auth.SSO) error {
	if sso != (auth.SSO{}) {
		if err := sso.Check(ctx); err != nil {
			return err
		}
	}
	operator, err := in.Operator(ctx, DefaultName)
	if err != nil {
		return err
	}
	return operator.authorize(ctx, auth.Owner, "user.sso", func(tx *db.Tx, record *ledger.Record) error {
		record.Digest = ledger.Digest(sso.Issuer + " " + sso.ClientID)
		return ssoSetting.Put(ctx, tx, sso)
	})
}

// StartSSO returns the provider's sign-in page. secret is fresh, and stays with the browser.
func (in *Installation) StartSSO(ctx context.Context, secret string) (string, error) {
	sso, err := in.sso(ctx)
	if err != nil {
		return "", err
	}
	address, err := sso.Start(ctx, in.handshake(secret))
	if err != nil {
		return "", refuse(Unavailable, "%w", err)
	}
	return address, nil
}

func (in *Installation) handshake(secret string) auth.Handshake {
	return auth.Handshake{Secret: secret, RedirectURL: strings.TrimSuffix(in.options.PublicURL, "/") + SSOCallbackPath}
}

// SignInWithSSO finishes what StartSSO began, accepting the invitation if there is one.
func (in *Installation) SignInWithSSO(ctx context.Context, secret string, answer url.Values, invitation string) (session string, err error) {
	sso, err := in.sso(ctx)
	if err != nil {
		return "", err
	}
	who, err := sso.Finish(ctx, in.handshake(secret), answer)
	if err != nil {
		return "", refuse(Unauthenticated, "%w", err)
	}
	var user auth.User
	err = in.main.Global().Write(ctx, func(global *db.Tx) (err error) {
		user, err = auth.Recognize(ctx, global, who)
		return err
	})
	stranger := errors.Is(err, db.ErrNotFound)
	switch {
	case err != nil && !stranger:
		return "", err
	case invitation == "" && stranger:
		return "", refuse(Forbidden, "the provider knows you, but chiusa does not; ask a workspace's owner for an invitation")
	case invitation == "":
		return in.startSession(ctx, user.Name, "", func(*db.Tx) error { return nil })
	}

	offer, known, err := in.Invitation(ctx, invitation)
	switch {
	case err != nil:
		return "", err
	case stranger && !known:
		return in.join(ctx, offer, &auth.User{Name: offer.Name, Identity: who.ID})
	case user.Name != offer.Name:
		return "", refuse(Forbidden, "this invitation is for %s, and that is not who you are here; ask for one in your own name", offer.Name)
	}
	return in.join(ctx, offer, nil)
}

package workspace

import (
	"context"
	"net/netip"
	"slices"

	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/review"
)

// Visitor is a signed-in browser. It shows one workspace at a time.
type Visitor struct {
	Person  *Person
	Session auth.Pass
	places  []auth.Member
}

// Visit returns whose browser session a secret is. Roles are read anew each time.
func (in *Installation) Visit(ctx context.Context, secret string) (*Visitor, error) {
	session, err := in.findPass(ctx, auth.BrowserSession, secret, "you are not signed in: %w")
	if err != nil {
		return nil, err
	}
	return in.visitor(ctx, session)
}

func (in *Installation) visitor(ctx context.Context, session auth.Pass) (*Visitor, error) {
	places, err := auth.Memberships(ctx, in.main.Global(), session.Name)
	if err != nil {
		return nil, err
	}
	if len(places) == 0 {
		return nil, refuse(Unauthenticated, "you have no role in any workspace; ask an owner for an invitation")
	}
	v := &Visitor{Session: session, places: places}
	place := places[max(v.find(session.Workspace), 0)]
	v.Person, err = in.person(ctx, place.Workspace, session.Name, place.Role)
	return v, err
}

func (v *Visitor) find(workspace string) int {
	return slices.IndexFunc(v.places, func(m auth.Member) bool { return m.Workspace == workspace })
}

// Place is a workspace that a visitor may open.
type Place struct {
	Name    string
	Waiting int
}

// Places lists the visitor's workspaces, with how much waits in each.
func (v *Visitor) Places(ctx context.Context) ([]Place, error) {
	places := make([]Place, len(v.places))
	for i, member := range v.places {
		backlog, err := review.Count(ctx, v.main().Workspace(member.Workspace))
		if err != nil {
			return nil, err
		}
		places[i] = Place{member.Workspace, backlog.Pending}
	}
	return places, nil
}

func (v *Visitor) main() *db.DB { return v.Person.w.in.main }

// Switch makes the session show another of the visitor's workspaces.
func (v *Visitor) Switch(ctx context.Context, workspace string) error {
	if v.find(workspace) < 0 {
		return refuse(Forbidden, "you have no role in a workspace of that name; ask its owner for an invitation")
	}
	return v.main().Global().Write(ctx, func(global *db.Tx) error { return v.Session.MoveTo(ctx, global, workspace) })
}

// Bind ties the session to a key that only this browser and origin hold.
func (v *Visitor) Bind(ctx context.Context, browserKey string) error {
	return v.main().Global().Write(ctx, func(global *db.Tx) error { return v.Session.Bind(ctx, global, browserKey) })
}

// SignOut ends the session.
func (v *Visitor) SignOut(ctx context.Context) error {
	return v.main().Global().Write(ctx, func(global *db.Tx) error { return v.Session.Spend(ctx, global) })
}

// HasPassword reports whether the visitor has set one.
func (v *Visitor) HasPassword(ctx context.Context) (bool, error) {
	user, err := auth.FindUser(ctx, v.main().Global(), v.Session.Name)
	return user.PasswordHash != "", err
}

// ChangePassword needs the current one, if there is one. It ends all the
// person's sessions and returns the secret of a new one.
func (v *Visitor) ChangePassword(ctx context.Context, current, next string, from netip.Addr) (session string, err error) {
	p := v.Person
	has, err := v.HasPassword(ctx)
	if has {
		_, err = p.w.in.checkPassword(ctx, p.name, current, from)
	}
	if err != nil {
		return "", err
	}
	hash, err := auth.HashPassword(ctx, next)
	if err != nil {
		return "", refuse(Invalid, "%w", err)
	}
	err = p.authorize(ctx, auth.Auditor, "user.password", func(tx *db.Tx, record *ledger.Record) error {
		record.Object = p.Actor()
		if err := replacePassword(ctx, tx.Global(), p.name, hash); err != nil {
			return err
		}
		session, err = auth.IssuePass(ctx, tx.Global(), auth.Pass{Kind: auth.BrowserSession, Workspace: p.w.name, Name: p.name})
		return err
	})
	return session, err
}

// Join accepts an invitation to the visitor's own name, and returns the secret
// of a session in its workspace.
func (v *Visitor) Join(ctx context.Context, invitation string) (session string, err error) {
	in := v.Person.w.in
	offer, _, err := in.Invitation(ctx, invitation)
	if err != nil {
		return "", err
	}
	if offer.Name != v.Session.Name {
		return "", refuse(Forbidden, "this invitation is for %s, and you are signed in as %s", offer.Name, v.Session.Name)
	}
	return in.join(ctx, offer, nil)
}

package workspace

import (
	"context"
	"errors"
	"slices"

	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
)

// Members lists the workspace's people.
func (p *Person) Members(ctx context.Context) ([]auth.Member, error) {
	return auth.Members(ctx, p.w.db)
}

// Invitations lists those that nobody has accepted yet.
func (p *Person) Invitations(ctx context.Context) ([]auth.Pass, error) {
	return auth.Invitations(ctx, p.w.db)
}

// Invite returns a link that gives its holder the role, once. It replaces any
// earlier invitation to that name. It never signs in as somebody who exists:
// they may have roles in workspaces that the inviter has no say over.
func (p *Person) Invite(ctx context.Context, typedName string, role auth.Role) (link string, err error) {
	err = p.changeMember(ctx, "user.invite", typedName, role, func(tx *db.Tx, name string, member bool) error {
		if member {
			return refuse(Conflict, "%s is here already; change their role with 'chiusa user role'", name)
		}
		if _, err := auth.WithdrawPasses(ctx, tx, auth.Invitation, name); err != nil {
			return err
		}
		secret, err := auth.IssuePass(ctx, tx.Global(), auth.Pass{Kind: auth.Invitation, Workspace: p.w.name, Name: name, Role: role, Issuer: p.name})
		link = "/join/" + secret
		return err
	})
	if err != nil {
		return "", err
	}
	return p.w.in.PageURL(ctx, link)
}

// SetRole changes a member's role, from their next request on.
func (p *Person) SetRole(ctx context.Context, typedName string, role auth.Role) error {
	return p.changeMember(ctx, "user.role", typedName, role, func(tx *db.Tx, name string, member bool) error {
		if !member {
			return refuse(NotFound, "%s has no role in this workspace; use 'chiusa user invite'", name)
		}
		return auth.SetRole(ctx, tx, name, role)
	})
}

// RemoveMember takes away a person's role here, or their invitation.
func (p *Person) RemoveMember(ctx context.Context, typedName string) error {
	return p.changeMember(ctx, "user.remove", typedName, auth.NoRole, func(tx *db.Tx, name string, member bool) error {
		invited, err := auth.WithdrawPasses(ctx, tx, auth.Invitation, name)
		if err != nil {
			return err
		}
		if !member && invited == 0 {
			return refuse(NotFound, "%s has no role or invitation in this workspace; see 'chiusa user list'", name)
		}
		return auth.SetRole(ctx, tx, name, auth.NoRole)
	})
}

func (p *Person) changeMember(ctx context.Context, action, typedName string, role auth.Role, change func(tx *db.Tx, name string, member bool) error) error {
	return p.authorize(ctx, auth.Owner, action, func(tx *db.Tx, record *ledger.Record) error {
		name, err := auth.UserName(typedName)
		if err != nil {
			return refuse(Invalid, "%w", err)
		}
		members, err := auth.Members(ctx, tx)
		if err != nil {
			return err
		}
		record.Object, record.Verdict = "user:"+name, role.String()
		return change(tx, name, slices.ContainsFunc(members, func(m auth.Member) bool { return m.Name == name }))
	})
}

// IssueCloneToken returns a password with which git can read this workspace's
// repository as this person, and do nothing else. It replaces their last one.
func (p *Person) IssueCloneToken(ctx context.Context) (secret string, err error) {
	err = p.authorize(ctx, auth.Auditor, "user.clone-token", func(tx *db.Tx, _ *ledger.Record) error {
		if _, err := auth.WithdrawPasses(ctx, tx, auth.CloneToken, p.name); err != nil {
			return err
		}
		secret, err = auth.IssuePass(ctx, tx.Global(), auth.Pass{Kind: auth.CloneToken, Workspace: p.w.name, Name: p.name})
		return err
	})
	return secret, err
}

// The methods below reach a person's account, which spans workspaces. So they
// belong to the Installation, and no page calls them.

// NewUser describes a person to add. With neither a password nor an address,
// they sign in by link.
type NewUser struct {
	Name     string
	Role     auth.Role
	Email    string // by which single sign-on knows them
	Password string
	// Existing says that the name is meant to be that of somebody already known.
	Existing bool
}

// AddUser gives a person a role in the workspace at once.
func (in *Installation) AddUser(ctx context.Context, workspace string, spec NewUser) error {
	operator, err := in.Operator(ctx, workspace)
	if err != nil {
		return err
	}
	user := auth.User{Email: spec.Email}
	if spec.Password != "" {
		if user.PasswordHash, err = hashNewPassword(ctx, spec.Password); err != nil {
			return err
		}
	}
	return operator.changeMember(ctx, "user.add", spec.Name, spec.Role, func(tx *db.Tx, name string, _ bool) (err error) {
		if user.Name = name; spec.Existing {
			_, err = auth.FindUser(ctx, tx.Global(), name)
		} else if err = auth.CreateUser(ctx, tx.Global(), user); errors.Is(err, auth.ErrNameTaken) {
			err = refuse(Conflict, "%w; if you mean that same person, add --existing", err)
		}
		if err != nil {
			return err
		}
		return auth.SetRole(ctx, tx, name, spec.Role)
	})
}

// SignInLink returns a link that signs a member of the workspace in, once.
func (in *Installation) SignInLink(ctx context.Context, workspace, typedName string) (link string, err error) {
	err = in.changeAccount(ctx, workspace, "user.link", typedName, func(global *db.Tx, name string) error {
		secret, err := auth.IssuePass(ctx, global, auth.Pass{Kind: auth.SignInLink, Workspace: workspace, Name: name})
		link = "/signin/link/" + secret
		return err
	})
	if err != nil {
		return "", err
	}
	return in.PageURL(ctx, link)
}

// FirstLink returns a sign-in link for the operator while nobody has another
// way in, and otherwise nothing.
func (in *Installation) FirstLink(ctx context.Context) (string, error) {
	if able, err := auth.AnyoneCanSignIn(ctx, in.main.Global()); able || err != nil {
		return "", err
	}
	return in.SignInLink(ctx, DefaultName, auth.Operator)
}

// ResetPassword sets a member's password and signs them out everywhere.
func (in *Installation) ResetPassword(ctx context.Context, workspace, typedName, password string) error {
	hash, err := hashNewPassword(ctx, password)
	if err != nil {
		return err
	}
	return in.changeAccount(ctx, workspace, "user.password", typedName, func(global *db.Tx, name string) error {
		return replacePassword(ctx, global, name, hash)
	})
}

func replacePassword(ctx context.Context, global *db.Tx, name, hash string) error {
	if err := auth.SetPassword(ctx, global, name, hash); err != nil {
		return err
	}
	return auth.EndPasses(ctx, global, name)
}

// SignOutEverywhere ends a member's browser sessions, links and clone tokens.
func (in *Installation) SignOutEverywhere(ctx context.Context, workspace, typedName string) error {
	return in.changeAccount(ctx, workspace, "user.sign-out", typedName, func(global *db.Tx, name string) error {
		return auth.EndPasses(ctx, global, name)
	})
}

func (in *Installation) changeAccount(ctx context.Context, workspace, action, typedName string, change func(global *db.Tx, name string) error) error {
	operator, err := in.Operator(ctx, workspace)
	if err != nil {
		return err
	}
	return operator.changeMember(ctx, action, typedName, auth.NoRole, func(tx *db.Tx, name string, member bool) error {
		if !member {
			return refuse(NotFound, "%s has no role in workspace %s; see 'chiusa user list'", name, workspace)
		}
		return change(tx.Global(), name)
	})
}

package auth

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"chiusa/internal/db"
)

// Operator is the person who holds the data directory. They exist from the
// start, and own every workspace.
const Operator = "owner"

// ErrNameTaken means that a person of that name exists already.
var ErrNameTaken = errors.New("the name is taken")

// User is a person. One user may have a role in many workspaces.
type User struct {
	Name  string `json:"name"`
	Email string `json:"email,omitempty"`
	// Identity is who they are to the single sign-on provider.
	Identity     string `json:"-"`
	PasswordHash string `json:"-"`
}

// Member is a person's place in one workspace.
type Member struct {
	Workspace string `json:"workspace"`
	Name      string `json:"name"`
	Email     string `json:"email,omitempty"`
	Role      Role   `json:"role"`
}

// UserName returns a name as it is stored, however it was typed.
func UserName(typed string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(typed))
	return name, CheckName("person", name)
}

// CreateUser stores a person with no role anywhere.
func CreateUser(ctx context.Context, global *db.Tx, user User) error {
	if user.Email != "" {
		address, err := mail.ParseAddress(user.Email)
		if err != nil {
			return fmt.Errorf("%q is not a mail address; write it as ada@example.com", user.Email)
		}
		user.Email = strings.ToLower(address.Address)
	}
	switch _, err := FindUser(ctx, global, user.Name); {
	case err == nil:
		return fmt.Errorf("%q: %w", user.Name, ErrNameTaken)
	case !errors.Is(err, db.ErrNotFound):
		return err
	}
	added, err := global.Change(ctx, `INSERT INTO users (name, email, identity, password, created)
		VALUES ($1, NULLIF($2, ''), NULLIF($3, ''), $4, $5) ON CONFLICT DO NOTHING`,
		user.Name, user.Email, user.Identity, user.PasswordHash, time.Now())
	if err == nil && added == 0 {
		err = errors.New("that address or single sign-on account belongs to another person here; use their name")
	}
	return err
}

const userColumns = `name, COALESCE(email, ''), COALESCE(identity, ''), password`

func scanUser(row db.Row) (u User, err error) {
	err = row.Scan(&u.Name, &u.Email, &u.Identity, &u.PasswordHash)
	return u, err
}

// FindUser returns the person with that name.
func FindUser(ctx context.Context, global db.Querier, name string) (User, error) {
	user, err := db.One(ctx, global, scanUser, `SELECT `+userColumns+` FROM users WHERE name = $1`, name)
	switch {
	case !errors.Is(err, db.ErrNotFound):
		return user, err
	case name == Operator:
		return User{Name: Operator}, nil
	}
	return user, fmt.Errorf("person %q: %w; 'chiusa user list' shows the people", name, err)
}

// SetPassword replaces a person's password hash.
func SetPassword(ctx context.Context, global *db.Tx, name, hash string) error {
	return global.Exec(ctx, `INSERT INTO users (name, password, created) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET password = excluded.password`, name, hash, time.Now())
}

// Recognize returns the person whom a provider vouched for. An address matches
// only once, and then gives way to the identity, because addresses get reassigned.
func Recognize(ctx context.Context, global *db.Tx, who Identity) (User, error) {
	user, err := db.One(ctx, global, scanUser, `SELECT `+userColumns+` FROM users WHERE identity = $1`, who.ID)
	if !errors.Is(err, db.ErrNotFound) {
		return user, err
	}
	return db.One(ctx, global, scanUser, `UPDATE users SET identity = $1
		WHERE email = $2 AND identity IS NULL RETURNING `+userColumns, who.ID, who.VerifiedEmail)
}

// SetRole gives a person a role in the workspace, or with NoRole takes it away.
// Invitations to them or from them end with it: they rested on the old role.
func SetRole(ctx context.Context, tx *db.Tx, name string, role Role) error {
	if name == Operator {
		return fmt.Errorf("%q holds the data directory and so owns every workspace; that cannot be changed", name)
	}
	err := tx.Exec(ctx, `DELETE FROM passes WHERE workspace = $1 AND kind = $2 AND (name = $3 OR issuer = $3)`, Invitation, name)
	if err != nil {
		return err
	}
	if role != NoRole {
		return tx.Exec(ctx, `INSERT INTO members (workspace, name, role) VALUES ($1, $2, $3)
			ON CONFLICT (workspace, name) DO UPDATE SET role = excluded.role`, name, role)
	}
	if err := tx.Exec(ctx, `DELETE FROM passes WHERE workspace = $1 AND kind = $2 AND name = $3`, CloneToken, name); err != nil {
		return err
	}
	return tx.Exec(ctx, `DELETE FROM members WHERE workspace = $1 AND name = $2`, name)
}

func scanMember(row db.Row) (m Member, err error) {
	err = row.Scan(&m.Workspace, &m.Name, &m.Email, &m.Role)
	return m, err
}

// Members lists the workspace's people by name, after the operator.
func Members(ctx context.Context, q db.Querier) ([]Member, error) {
	members, err := db.All(ctx, q, scanMember, `SELECT m.workspace, m.name, COALESCE(u.email, ''), m.role
		FROM members m JOIN users u ON u.name = m.name WHERE m.workspace = $1`)
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return slices.Insert(members, 0, Member{Workspace: q.Workspace(), Name: Operator, Role: Owner}), err
}

// Memberships lists the workspaces that a person may open, by name.
func Memberships(ctx context.Context, global db.Querier, name string) ([]Member, error) {
	query, args := `SELECT workspace, name, '', role FROM members WHERE name = $1`, []any{name}
	if name == Operator {
		query, args = `SELECT workspace, CAST($1 AS TEXT), '', CAST($2 AS BIGINT) FROM workspaces`, []any{name, Owner}
	}
	members, err := db.All(ctx, global, scanMember, query, args...)
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Workspace, b.Workspace) })
	return members, err
}

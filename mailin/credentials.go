package mailin

import (
	"context"
	"encoding/json"
	"errors"

	"chiusa/internal/db"
	"chiusa/mailin/account"
)

func sealAccount(q db.Querier, a account.Account) ([]byte, error) {
	data, err := json.Marshal(a)
	return q.Seal(data), err
}

func (s *Store) readAccount(ctx context.Context, name string) (a account.Account, revision string, err error) {
	sealed, err := db.One(ctx, s.db, func(row db.Row) (sealed []byte, err error) {
		err = row.Scan(&sealed, &revision)
		return sealed, err
	}, `SELECT account, revision FROM mailboxes WHERE workspace = $1 AND name = $2`, plainText(name))
	if err != nil {
		return a, "", missingMailbox(err, name)
	}
	data, err := s.db.Unseal(sealed)
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	return a, revision, err
}

// Account returns the means to sign in to a mailbox's servers. Tokens that it
// refreshes are stored.
func (s *Store) Account(ctx context.Context, name string) (account.Account, error) {
	a, revision, err := s.readAccount(ctx, name)
	a.Patience = s.options.Patience
	a.Bearer = func(ctx context.Context, rejected string) (token string, err error) {
		// A provider may take each refresh token only once, so nodes take turns.
		err = s.db.Hold(ctx, "token/"+name, func(ctx context.Context) error {
			token, err = s.bearer(ctx, name, revision, rejected)
			return err
		})
		return token, err
	}
	return a, err
}

// errReplaced stops work on a mailbox that has been added again.
var errReplaced = errors.New("the mailbox was replaced or removed meanwhile")

func (s *Store) bearer(ctx context.Context, name, revision, rejected string) (string, error) {
	a, current, err := s.readAccount(ctx, name)
	if err != nil {
		return "", err
	} else if current != revision {
		return "", errReplaced
	}
	// Once the old refresh token is spent, the new one must be stored.
	ctx = context.WithoutCancel(ctx)
	before := a.OAuth.Token
	token, err := a.OAuth.Bearer(ctx, rejected)
	if err != nil || a.OAuth.Token == before {
		return token, err
	}
	return token, s.db.Write(ctx, func(tx *db.Tx) error {
		sealed, err := sealAccount(tx, a)
		if err != nil {
			return err
		}
		return tx.Exec(ctx, `UPDATE mailboxes SET account = $4 WHERE workspace = $1 AND name = $2 AND revision = $3`, name, revision, sealed)
	})
}

package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"chiusa/internal/db"
)

// KeyPrefix starts every key's secret, so that scanners can find a leaked one.
const KeyPrefix = "chiusa_"

// ErrBadKey means that a secret is not, or no longer, a key's.
var ErrBadKey = errors.New("the key is not valid")

// A secret has 130 random bits, so a fast hash is enough.
func hashSecret(secret string) []byte {
	hash := sha256.Sum256([]byte(secret))
	return hash[:]
}

func addKeySecret(ctx context.Context, tx *db.Tx, keyID string) (string, error) {
	secret := KeyPrefix + strings.ToLower(rand.Text())
	return secret, tx.Exec(ctx, `INSERT INTO key_secrets (workspace, key_id, hash, expires) VALUES ($1, $2, $3, 0)`,
		keyID, hashSecret(secret))
}

// RotateKey gives the key a new secret. The old ones work for overlap more, at most.
func RotateKey(ctx context.Context, tx *db.Tx, key Key, overlap time.Duration) (secret string, err error) {
	if err := key.usable(); err != nil {
		return "", err
	}
	err = tx.Exec(ctx, `UPDATE key_secrets SET expires = $3
		WHERE workspace = $1 AND key_id = $2 AND (expires = 0 OR expires > $3)`, key.ID, time.Now().Add(overlap))
	if err != nil {
		return "", err
	}
	return addKeySecret(ctx, tx, key.ID)
}

// AuthenticateKey returns the key that a secret belongs to, and with it the
// workspace. global is the database's global scope.
func AuthenticateKey(ctx context.Context, global db.Querier, secret string) (Key, error) {
	key, err := db.One(ctx, global, scanKey, `SELECT `+keyColumns+`
		FROM key_secrets s JOIN keys k ON k.workspace = s.workspace AND k.id = s.key_id
		WHERE s.hash = $1 AND (s.expires = 0 OR s.expires > $2)`, hashSecret(strings.TrimSpace(secret)), time.Now())
	if errors.Is(err, db.ErrNotFound) {
		return Key{}, fmt.Errorf("%w; send the secret that 'chiusa key create' printed, as X-Workspace-Key or a bearer token", ErrBadKey)
	}
	if err != nil {
		return Key{}, err
	}
	return key, key.usable()
}

func (k Key) usable() error {
	switch {
	case !k.Revoked.IsZero():
		return fmt.Errorf("%w: it was revoked; an admin can make another with 'chiusa key create'", ErrBadKey)
	case !k.Expires.IsZero() && time.Now().After(k.Expires):
		return fmt.Errorf("%w: it expired on %s; an admin can make another with 'chiusa key create'", ErrBadKey, k.Expires.Format(time.DateOnly))
	}
	return nil
}

package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// A password's length, in characters.
const (
	MinPassword = 12
	MaxPassword = 256
)

// The cost of a hash: 19 MiB, two passes, one lane.
const (
	argonMemory = 19 * 1024
	argonPasses = 2
	argonPrefix = "$argon2id$v=19$m=19456,t=2,p=1$"
)

var (
	// ErrWrongPassword does not tell an unknown name from a wrong password.
	ErrWrongPassword = errors.New("that name and password do not match")
	// ErrBusy means that too many passwords are being checked at once.
	ErrBusy = errors.New("too many people are signing in at once; try again in a moment")
)

// hashSlots bounds the memory that a flood of sign-ins can take.
var hashSlots = make(chan struct{}, 2)

// HashPassword returns what is stored in a new password's place.
func HashPassword(ctx context.Context, password string) (string, error) {
	if n := utf8.RuneCountInString(password); n < MinPassword || n > MaxPassword {
		return "", fmt.Errorf("the password has %d characters; use from %d to %d", n, MinPassword, MaxPassword)
	}
	salt := make([]byte, 16)
	_, _ = rand.Read(salt) // documented never to fail
	return hashWithSalt(ctx, password, salt)
}

// CheckPassword compares a password with a stored hash. An empty hash matches
// nothing, and takes as long to say so.
func CheckPassword(ctx context.Context, stored, password string) error {
	encodedSalt, _, _ := strings.Cut(strings.TrimPrefix(stored, argonPrefix), "$")
	salt, err := base64.RawStdEncoding.DecodeString(encodedSalt)
	if err != nil {
		return fmt.Errorf("the stored password is damaged; set another with 'chiusa user password': %w", err)
	}
	given, err := hashWithSalt(ctx, password, salt)
	if err == nil && subtle.ConstantTimeCompare([]byte(given), []byte(stored)) != 1 {
		err = ErrWrongPassword
	}
	return err
}

func hashWithSalt(ctx context.Context, password string, salt []byte) (string, error) {
	select {
	case hashSlots <- struct{}{}:
		defer func() { <-hashSlots }()
	case <-time.After(5 * time.Second):
		return "", ErrBusy
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// Keyboards differ in how they encode an accented letter.
	hash := argon2.IDKey([]byte(norm.NFC.String(password)), salt, argonPasses, argonMemory, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return argonPrefix + encode(salt) + "$" + encode(hash), nil
}

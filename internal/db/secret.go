package db

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// SecretKeySize is the length of Config.SecretKey.
const SecretKeySize = 32

// ErrWrongSecretKey means that a secret was sealed under another key.
var ErrWrongSecretKey = errors.New("a stored secret cannot be decrypted; " +
	"put back the secret.key that was made with this database (every node needs the same one)")

// LoadSecretKey reads the key file, making it first if there is none.
func LoadSecretKey(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createSecretKey(path); err == nil {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("getting the secret key: %w", err)
	}
	key, err := hex.DecodeString(string(bytes.TrimSpace(text)))
	if err != nil || len(key) != SecretKeySize {
		return nil, fmt.Errorf("%s does not hold %d hexadecimal digits; restore it from a backup", path, 2*SecretKeySize)
	}
	return key, nil
}

// createSecretKey links a complete file into place, so a crash leaves no half
// key and two first starts agree on one. SQLite syncs the directory when it
// creates its journal there, before anything is sealed.
func createSecretKey(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	key := make([]byte, SecretKeySize)
	_, _ = rand.Read(key) // documented never to fail
	_, err = fmt.Fprintf(file, "%x\n", key)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func newCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("using the secret key: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Seal encrypts a secret so that only this workspace can open it.
func (b binding) Seal(secret []byte) []byte {
	return b.db.secrets.Seal(nil, nil, secret, []byte(b.workspace))
}

// Unseal decrypts what Seal returned.
func (b binding) Unseal(sealed []byte) ([]byte, error) {
	secret, err := b.db.secrets.Open(nil, nil, sealed, []byte(b.workspace))
	if err != nil {
		return nil, ErrWrongSecretKey
	}
	return secret, nil
}

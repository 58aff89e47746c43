package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chiusa/internal/archive"
	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/lock"
	"chiusa/internal/provenance"
	"chiusa/internal/review"
	"chiusa/internal/session"
	"chiusa/mailin"
)

// Restored is what a restore brought back.
type Restored struct {
	Made       time.Time           `json:"made"`
	Workspaces []RestoredWorkspace `json:"workspaces"`
}

// RestoredWorkspace is one workspace of a backup.
type RestoredWorkspace struct {
	Name string `json:"name"`
	Status
	// Entries is the length of the ledger in the backup, and SigningKey the id
	// of the key that signed its head.
	Entries    int64  `json:"entries"`
	SigningKey string `json:"signing_key"`
	// Keys and Members have access as they had then, whatever was taken from them since.
	Keys    []string `json:"keys"`
	Members []string `json:"members"`
}

// Restore makes an installation from a backup, in an empty options.Dir and, if
// there is a DatabaseURL, an empty database.
//
// Everything happens to SQLite files in a folder of its own: they are unpacked,
// verified, and cleared of what may have been used up since. Only then do they
// take their place, so an error leaves nothing.
func Restore(ctx context.Context, options Options, from io.Reader) (restored Restored, err error) {
	_, absent := os.Stat(options.Dir)
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return restored, err
	}
	if absent != nil {
		defer os.Remove(options.Dir) // only if it is still empty
	}
	if err := checkEmpty(options.Dir, ""); err != nil {
		return restored, err
	}
	staged := options
	staged.DatabaseURL = ""
	if staged.Dir, err = os.MkdirTemp(options.Dir, "unfinished-restore-"); err != nil {
		return restored, err
	}
	defer os.RemoveAll(staged.Dir)

	digest := sha256.New()
	header, err := archive.Unpack(ctx, io.TeeReader(from, digest), staged.Dir, func() error { return checkRoom(options) })
	if err != nil {
		return restored, err
	}
	if err := writeSecretKey(staged.Dir, header.SecretKey); err != nil {
		return restored, err
	}
	restored.Made = header.Made
	err = with(ctx, staged, func(in *Installation) error {
		if err := in.main.Global().Write(ctx, func(tx *db.Tx) error { return auth.EndAllPasses(ctx, tx) }); err != nil {
			return err
		}
		return in.eachOperator(ctx, func(p *Person) error {
			w, err := p.resume(ctx, hex.EncodeToString(digest.Sum(nil)))
			restored.Workspaces = append(restored.Workspaces, w)
			return err
		})
	})
	if err != nil {
		return restored, err
	}
	return restored, install(ctx, staged.Dir, options)
}

func checkEmpty(dir, except string) error {
	entries, err := os.ReadDir(dir)
	// A volume that is mounted there has a lost+found.
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() != except && e.Name() != "lost+found" }); i >= 0 {
		return fmt.Errorf("%s is not empty: it holds %s; give --data an empty directory", dir, entries[i].Name())
	}
	return err
}

func checkRoom(options Options) error {
	free, err := mailin.FreeSpace(options.Dir)
	if reserve := cmp.Or(options.DiskReserve, mailin.DefaultDiskReserve); err == nil && free < reserve {
		err = fmt.Errorf("the disk has %d MB free, below the reserve of %d MB; make room, or lower --disk-reserve", free>>20, reserve>>20)
	}
	return err
}

func writeSecretKey(dir string, key []byte) error {
	file, err := os.OpenFile(filepath.Join(dir, SecretKeyFile), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%x\n", key)
	return errors.Join(err, file.Sync(), file.Close())
}

// resume verifies a restored workspace, which also makes its repository, and
// assumes the worst of the time that the backup knows nothing about.
func (p *Person) resume(ctx context.Context, backupDigest string) (r RestoredWorkspace, err error) {
	if _, err := p.Verify(ctx); err != nil {
		return r, fmt.Errorf("the backup does not verify: %w", err)
	}
	w := p.w
	r = RestoredWorkspace{Name: w.name, Keys: []string{}, Members: []string{}}
	err = p.authorize(ctx, auth.Owner, "restore", func(tx *db.Tx, record *ledger.Record) error {
		record.Digest = backupDigest
		head, err := w.ledger.Head(ctx, tx)
		if err != nil {
			return err
		}
		r.Entries, r.SigningKey = head.Seq, string(head.Key)
		if _, err := session.TaintAll(ctx, tx, provenance.Session.Source("restored"), head.Seq+1); err != nil {
			return err
		}
		if err := recallCalls(ctx, tx); err != nil {
			return err
		}
		return w.recallDrafts(ctx, tx)
	})
	if err != nil {
		return r, err
	}
	keys, keysErr := auth.Keys(ctx, w.db)
	for _, key := range keys {
		if key.Revoked.IsZero() {
			r.Keys = append(r.Keys, key.Name)
		}
	}
	members, membersErr := p.Members(ctx)
	for _, member := range members {
		r.Members = append(r.Members, member.Name)
	}
	r.Status, err = p.Status(ctx)
	return r, errors.Join(err, keysErr, membersErr)
}

// recallCalls ends every approval, and warns whoever decides a waiting call.
func recallCalls(ctx context.Context, tx *db.Tx) error {
	const doubt = " It comes from a backup, and may have been approved and made since."
	if _, err := lock.RevokeAll(ctx, tx); err != nil {
		return err
	}
	waiting, err := review.Waiting(ctx, tx, review.Filter{Kind: review.Call})
	if err != nil {
		return err
	}
	for _, item := range waiting.Items {
		item.Risk, item.Detail = max(item.Risk, review.Serious), strings.TrimSuffix(item.Detail, doubt)+doubt
		if _, _, err := review.Put(ctx, tx, item); err != nil {
			return err
		}
	}
	return lock.NoteRestore(ctx, tx, time.Now())
}

// install moves a finished restore out of its folder, and its rows into
// PostgreSQL if that is where they belong.
func install(ctx context.Context, staged string, options Options) (err error) {
	var moved []string
	place := func(names ...string) error {
		// A server may have been started here meanwhile.
		if err := checkEmpty(options.Dir, filepath.Base(staged)); err != nil {
			return err
		}
		for _, name := range names {
			if err := os.Rename(filepath.Join(staged, name), filepath.Join(options.Dir, name)); err != nil {
				return err
			}
			moved = append(moved, name)
		}
		return errors.Join(os.Chmod(options.Dir, 0o700), archive.SyncDir(options.Dir))
	}
	if options.DatabaseURL == "" {
		err = place("wiki", SecretKeyFile, db.Mail.FileName(), db.Main.FileName())
	} else if err = markMoved(staged); err == nil {
		// The key is in place before the rows that need it are committed.
		_, err = copyToPostgres(ctx, staged, options.DatabaseURL, func() error { return place(movedFile, "wiki", SecretKeyFile) })
	}
	if err != nil {
		for _, name := range moved {
			err = errors.Join(err, os.RemoveAll(filepath.Join(options.Dir, name)))
		}
	}
	return err
}

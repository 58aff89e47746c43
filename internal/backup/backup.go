// Package backup writes a whole installation to one file, makes one from such a
// file, and moves one to PostgreSQL.
//
// A restore goes back in time, so its work is to bring back nothing that has
// since been used up or taken away: approvals, replies, access, revoked text.
package backup

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"chiusa/internal/backup/archive"
	"chiusa/internal/db"
	"chiusa/internal/version"
	"chiusa/internal/workspace"
	"chiusa/mailin"
)

// Write writes all workspaces as they stand, with the key that opens their
// secrets. It holds up nobody.
func Write(ctx context.Context, installation *workspace.Installation, to io.Writer) error {
	in := workspace.HostOf(installation)
	header := archive.Header{Made: time.Now().UTC(), Version: version.String(), SecretKey: in.SecretKey}
	if in.Options().DatabaseURL == "" {
		header.Dir = in.Options().Dir
	}
	return archive.Write(ctx, to, header, in.Main, in.Mail)
}

// Stream is Write for a destination that may stall, such as a pipe. SQLite cannot
// empty its log while a backup is being read out of it, so the backup first goes
// to a file in the data directory, if that leaves the disk its reserve.
func Stream(ctx context.Context, in *workspace.Installation, to io.Writer) error {
	options := in.Options()
	if options.DatabaseURL != "" || !hasRoomForCopy(options) {
		return Write(ctx, in, to)
	}
	spool, err := os.CreateTemp(options.Dir, "unfinished-backup-")
	if err != nil {
		return err
	}
	if os.Remove(spool.Name()) != nil { // where it can go while open, even a kill leaves nothing
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	if err := Write(ctx, in, spool); err != nil {
		return err
	}
	_, err = io.Copy(to, io.NewSectionReader(spool, 0, math.MaxInt64))
	return err
}

// Save writes a backup to a file, as archive.Save does.
func Save(ctx context.Context, installation *workspace.Installation, path string) error {
	return archive.Save(path, workspace.HostOf(installation).SecretKey, func(file io.Writer) error { return Write(ctx, installation, file) })
}

func hasRoomForCopy(options workspace.Options) bool {
	needed := options.Reserve()
	for _, schema := range []db.Schema{db.Main, db.Mail} {
		if info, err := os.Stat(filepath.Join(options.Dir, schema.FileName())); err == nil {
			needed += uint64(info.Size())
		}
	}
	free, err := mailin.FreeSpace(options.Dir)
	return err == nil && free > needed
}

// Package archive reads and writes the backup file.
//
// The file is a line that names it and then one gzip stream, whose checksum and
// length cover the rest: a line of JSON, and the rows as db.Dump writes them.
// It names no file to write and holds no SQL, so it cannot say where it is
// unpacked or what runs. The git repositories are not in it: the rows give the
// same commits.
package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"chiusa/internal/db"
)

const (
	firstLine  = "chiusa backup 1\n"
	bufferSize = 256 << 10 // also bounds the header
)

// ErrNotBackup means that a file does not begin as a backup does.
var ErrNotBackup = errors.New("it is not a chiusa backup")

// Header says what a backup is of.
type Header struct {
	Made      time.Time `json:"made"`
	Version   string    `json:"version"`
	SecretKey []byte    `json:"secret_key"`
	// Dir is the data directory that was backed up, if its rows were in SQLite.
	Dir string `json:"dir,omitempty"`
}

// Write writes a backup of the two databases.
func Write(ctx context.Context, to io.Writer, header Header, main, mail *db.DB) error {
	buffered := bufio.NewWriterSize(to, bufferSize)
	_, _ = buffered.WriteString(firstLine)                         // Flush reports any error
	compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	if err := json.NewEncoder(compressed).Encode(header); err != nil {
		return err
	}
	// Main first: whatever mail its rows name is then in the later snapshot.
	if err := db.Dump(ctx, compressed, main, mail); err != nil {
		return err
	}
	if err := compressed.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// Unpack makes a backup's SQLite files in dir, and reads it to its end. It
// stops if room, which it asks every few megabytes, returns an error. On any
// error the caller discards dir.
func Unpack(ctx context.Context, from io.Reader, dir string, room func() error) (header Header, err error) {
	if err := readFirstLine(from); err != nil {
		return header, err
	}
	compressed, err := gzip.NewReader(from)
	if err != nil {
		return header, damaged(err)
	}
	metered := &meteredReader{from: compressed, check: room}
	content := bufio.NewReaderSize(metered, bufferSize)
	header, err = readHeader(content)
	if err == nil && len(header.SecretKey) != db.SecretKeySize {
		err = errHeader
	}
	if err == nil {
		err = db.Load(ctx, dir, content, db.Main, db.Mail)
	}
	if err == nil {
		// Only at the end does gzip compare its checksum.
		if _, err = content.ReadByte(); errors.Is(err, io.EOF) {
			return header, nil
		} else if err == nil {
			err = errors.New("there is more after its last row")
		}
	}
	if metered.failure != nil || ctx.Err() != nil || errors.Is(err, db.ErrNewerDump) || db.DiskFault(err) || isFileError(err) {
		return header, err
	}
	return header, damaged(err)
}

// isFileError tells the faults of this machine from those of the backup.
func isFileError(err error) bool {
	_, is := errors.AsType[*fs.PathError](err)
	return is
}

func damaged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the backup is cut short; copy it again, or use another")
	}
	return fmt.Errorf("the backup is damaged (%w); copy it again, or use another", err)
}

func readFirstLine(from io.Reader) error {
	line, err := io.ReadAll(io.LimitReader(from, int64(len(firstLine))))
	if err == nil && string(line) != firstLine {
		err = ErrNotBackup
	}
	return err
}

var errHeader = errors.New("its header cannot be read")

// readHeader reads the first line of the uncompressed content.
func readHeader(content *bufio.Reader) (header Header, err error) {
	line, err := content.ReadSlice('\n')
	if err == nil && json.Unmarshal(line, &header) != nil {
		err = errHeader
	}
	return header, err
}

// meteredReader keeps a small file from unpacking until the disk is full.
type meteredReader struct {
	from      io.Reader
	check     func() error
	unchecked int
	failure   error
}

func (r *meteredReader) Read(p []byte) (int, error) {
	const checkEvery = 8 << 20
	if r.unchecked >= checkEvery && r.failure == nil {
		r.unchecked, r.failure = 0, r.check()
	}
	if r.failure != nil {
		return 0, r.failure
	}
	n, err := r.from.Read(p)
	r.unchecked += n
	return n, err
}

// Save gives path what write writes, whole or not at all, readable by its owner
// alone. It replaces an earlier backup that has the same secret key, and no other file.
func Save(path string, secretKey []byte, write func(io.Writer) error) error {
	if err := checkReplaceable(path, secretKey); err != nil {
		return fmt.Errorf("%s is left as it is: %w; name another file", path, err)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".chiusa-backup-*")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w; name a file in a folder that you can write", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

func checkReplaceable(path string, secretKey []byte) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return ErrNotBackup
	case info.Size() == 0: // as mktemp leaves it
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := readFirstLine(file); err != nil {
		return err
	}
	// One whose header is damaged is of no use, whoever made it.
	if compressed, err := gzip.NewReader(file); err == nil {
		if header, err := readHeader(bufio.NewReaderSize(compressed, bufferSize)); err == nil && !bytes.Equal(header.SecretKey, secretKey) {
			return errors.New("it is a backup of another installation, so check --data")
		}
	}
	return nil
}

// SyncDir makes the renames in a folder durable. Windows has no call for that.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

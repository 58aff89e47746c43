package archive

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
)

// contentOf returns what the backup of databases with one value in them holds, uncompressed.
func contentOf(t testing.TB, value string) []byte {
	config := db.Config{Dir: t.TempDir(), SecretKey: make([]byte, db.SecretKeySize)}
	main, mail := dbtest.OpenDB(t, config, db.Main), dbtest.OpenDB(t, config, db.Mail)
	var file bytes.Buffer
	err := errors.Join(
		main.Workspace("default").Write(t.Context(), func(tx *db.Tx) error { return db.Setting[string]("note").Put(t.Context(), tx, value) }),
		Write(t.Context(), &file, Header{SecretKey: config.SecretKey}, main, mail),
		readFirstLine(&file))
	if err != nil {
		t.Fatal(err)
	}
	compressed, err := gzip.NewReader(&file)
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(compressed)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func backupOf(content []byte) io.Reader {
	file := bytes.NewBufferString(firstLine)
	compressed := gzip.NewWriter(file)
	_, _ = compressed.Write(content)
	_ = compressed.Close()
	return file
}

func TestUnpackingStopsWhenThereIsNoRoom(t *testing.T) {
	full := errors.New("the disk is full")
	backup := backupOf(contentOf(t, strings.Repeat("x", 9<<20)))
	if _, err := Unpack(t.Context(), backup, t.TempDir(), func() error { return full }); !errors.Is(err, full) || strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedSaveLeavesTheEarlierBackup(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "night.backup"), errors.New("interrupted")
	save := func(text string, outcome error) error {
		return Save(path, nil, func(to io.Writer) error {
			_, _ = io.WriteString(to, firstLine+text)
			return outcome
		})
	}
	first, second := save("whole", nil), save("half", failure)
	kept, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); first != nil || !errors.Is(second, failure) || string(kept) != firstLine+"whole" || len(left) != 1 {
		t.Errorf("got %v, %v, %q among %v", first, second, kept, left)
	}
}

// Whatever a file holds, it makes only the two databases, and if it is taken they open.
func FuzzUnpack(f *testing.F) {
	f.Add(contentOf(f, "a value"))
	f.Fuzz(func(t *testing.T, content []byte) {
		dir := t.TempDir()
		header, err := Unpack(t.Context(), backupOf(content), dir, func() error { return nil })
		made, _ := os.ReadDir(dir)
		for _, file := range made {
			if file.Name() != db.Main.FileName() && file.Name() != db.Mail.FileName() {
				t.Fatalf("it made %s", file.Name())
			}
		}
		if err == nil {
			config := db.Config{Dir: dir, SecretKey: header.SecretKey}
			dbtest.OpenDB(t, config, db.Main)
			dbtest.OpenDB(t, config, db.Mail)
		}
	})
}

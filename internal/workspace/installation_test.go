package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
)

func TestALostFileIsNotQuietlyMadeAnew(t *testing.T) {
	for file, want := range map[string]string{SecretKeyFile: "secret.key is missing", db.Main.FileName(): "has lost its chiusa.db"} {
		options := Options{Dir: t.TempDir()}
		noError(t, must(Open(t.Context(), options))(t).Close())
		noError(t, os.Remove(filepath.Join(options.Dir, file)))
		if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) || !Lacks(options.Dir, file) {
			t.Errorf("without %s: %v", file, err)
		}
	}
}

func TestAUsedDirectoryRefusesAnEmptyDatabase(t *testing.T) {
	for name, engine := range map[string]func(testing.TB) string{"SQLite": func(testing.TB) string { return "" }, "PostgreSQL": dbtest.Postgres} {
		t.Run(name, func(t *testing.T) {
			right := Options{Dir: t.TempDir(), DatabaseURL: engine(t)}
			wrong := Options{Dir: right.Dir, DatabaseURL: dbtest.Postgres(t)}
			noError(t, must(Open(t.Context(), right))(t).Close())
			if _, err := Open(t.Context(), wrong); !errors.Is(err, db.ErrUnused) {
				t.Errorf("got %v", err)
			}
			noError(t, must(Open(t.Context(), right))(t).Close())

			noError(t, os.Remove(filepath.Join(right.Dir, SecretKeyFile)))
			if _, err := Open(t.Context(), wrong); !errors.Is(err, db.ErrUnused) || !Lacks(right.Dir, SecretKeyFile) {
				t.Errorf("again, and without its key: %v", err)
			}
		})
	}
}

func TestADatabaseFileCutToNothingIsRefused(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	noError(t, must(Open(t.Context(), options))(t).Close())
	noError(t, os.Truncate(filepath.Join(options.Dir, db.Main.FileName()), 0))
	if _, err := Open(t.Context(), options); !errors.Is(err, db.ErrUnused) {
		t.Errorf("got %v", err)
	}
}

func TestAnEmptyDirectoryIsClosedOnFirstUse(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.Chmod(dir, 0o755))
	newFixture(t, func(o *Options) { o.Dir = dir })
	if mode := must(os.Stat(dir))(t).Mode().Perm(); mode != 0o700 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %o", mode)
	}
}

func TestRootIsKeptOutOfAnotherUsersInstallation(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	options := newFixture(t).in.Options()
	noError(t, os.Chown(filepath.Join(options.Dir, SecretKeyFile), 65534, 65534))
	if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "sudo -u '#65534'") {
		t.Errorf("got %v", err)
	}
}

func TestADirectoryRemembersThatItsRowsAreInPostgreSQL(t *testing.T) {
	url := dbtest.Postgres(t)
	dir := newFixture(t, func(o *Options) { o.DatabaseURL = url }).in.Options().Dir
	if err := CheckNotMoved(Options{Dir: dir}); err == nil {
		t.Error("an empty SQLite installation could be made beside it")
	}
}

// Package workspace holds chiusa's use cases. It joins the stores and the gate
// in transactions, and has no SQL.
//
// Callers get a handle from an Installation. An Agent is bound to a session, and
// all its tools go through perform. A Person is bound to a role, and only a Person
// can approve. Jobs is the background work. Scope and Host are described in scope.go.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"chiusa/gate"
	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/skills"
)

// DefaultName is the workspace that every installation has.
const DefaultName = "default"

// SecretKeyFile is the file in the data directory that encrypts stored secrets.
const SecretKeyFile = "secret.key"

// Options say where an installation is and how it runs.
type Options struct {
	// Dir is the data directory. It is made on first use.
	Dir string
	// DatabaseURL selects PostgreSQL in place of the SQLite files in Dir.
	DatabaseURL string
	// NoSandbox lets mail be parsed without confinement.
	NoSandbox bool
	// DNS is the HOST:PORT of the name server to ask, if not the system's.
	DNS string
	// DiskReserve is the free space, in bytes, below which no mail is taken and agents store no text.
	DiskReserve uint64
	// PublicURL is where people reach the pages; links are made from it.
	PublicURL string
	// Log takes what operators should know. It never gets mail text or secrets.
	Log *slog.Logger
	// Intercept is passed to both databases; see db.Config.
	Intercept func(statement string, run func() error) error
}

// Installation is an open data directory with all its workspaces.
type Installation struct {
	options    Options
	log        *slog.Logger
	secretKey  []byte
	main, mail *db.DB
	limits     limitsByKey
	lastCall   atomic.Int64 // when an agent last called, in Unix milliseconds
	skills     skills.Cache

	mu         sync.Mutex
	workspaces map[string]*Workspace
}

// Open opens the installation. Any number of processes may do so at once.
func Open(ctx context.Context, options Options) (_ *Installation, err error) {
	if options.Dir, err = filepath.Abs(options.Dir); err == nil {
		err = makeDataDirectory(options.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("making the data directory: %w; choose another with --data", err)
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	in := &Installation{options: options, log: options.Log, workspaces: map[string]*Workspace{}}
	err = in.openDatabases(ctx)
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; run chiusa as the user who owns %s, or choose another directory with --data", err, options.Dir)
	}
	if err != nil {
		return nil, err
	}
	// A command that is run without the URL must not find, or back up, an empty installation here.
	if options.DatabaseURL != "" && Lacks(options.Dir, db.Main.FileName()) && Lacks(options.Dir, MovedFile) {
		err = MarkMoved(options.Dir)
	}
	if err == nil {
		_, err = in.workspace(ctx, DefaultName)
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// makeDataDirectory also closes an empty directory that somebody made for it.
func makeDataDirectory(dir string) error {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		_ = os.Chmod(dir, 0o700) // a volume may not allow it, and doctor then says so
	}
	return os.MkdirAll(dir, 0o700)
}

// Lacks reports whether a file is known to be missing from a data directory.
func Lacks(dir, file string) bool {
	_, err := os.Stat(filepath.Join(dir, file))
	return errors.Is(err, fs.ErrNotExist)
}

func (in *Installation) openDatabases(ctx context.Context) (err error) {
	dir, keyFile := in.options.Dir, filepath.Join(in.options.Dir, SecretKeyFile)
	// The main database is made first. A new one here would forget the record, and all taint.
	if in.options.DatabaseURL == "" && !Lacks(dir, db.Mail.FileName()) && Lacks(dir, db.Main.FileName()) {
		return fmt.Errorf("%s has lost its %s; put that back, or restore a backup into an empty directory", dir, db.Main.FileName())
	}
	if err := checkOwner(keyFile); err != nil {
		return err
	}
	keyIsNew := Lacks(dir, SecretKeyFile)
	if in.secretKey, err = db.LoadSecretKey(keyFile); err != nil {
		return err
	}
	config := db.Config{Schema: db.Main, Dir: dir, URL: in.options.DatabaseURL, SecretKey: in.secretKey, Intercept: in.options.Intercept}
	if in.main, err = db.Open(ctx, config); err != nil {
		return err
	}
	// Both files are made after the key is checked, so with either an empty database is the wrong one.
	mayBeNew := Lacks(dir, db.Mail.FileName()) && Lacks(dir, MovedFile)
	switch err = in.main.CheckSecretKey(ctx, mayBeNew); {
	case errors.Is(err, db.ErrUnused):
		err = fmt.Errorf("%w, though %s has been in use; check --database, move SQLite's rows with 'chiusa move-to-postgres', "+
			"or restore a backup into an empty directory", err, dir)
		if keyIsNew {
			err = errors.Join(err, os.Remove(keyFile))
		}
	case errors.Is(err, db.ErrWrongSecretKey) && keyIsNew:
		err = errors.Join(fmt.Errorf("%s is missing, so %w", keyFile, err), os.Remove(keyFile))
	case errors.Is(err, db.ErrWrongSecretKey):
		err = fmt.Errorf("%s is not this database's key, so %w", keyFile, err)
	case err == nil:
		config.Schema = db.Mail
		in.mail, err = db.Open(ctx, config)
	}
	if err != nil {
		return errors.Join(err, in.main.Close())
	}
	return nil
}

// Close stops the workers and closes the databases.
func (in *Installation) Close() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, w := range in.workspaces {
		w.close()
	}
	return errors.Join(in.mail.Close(), in.main.Close())
}

// Options returns what the installation was opened with.
func (in *Installation) Options() Options { return in.options }

// Ready reports whether both databases answer.
func (in *Installation) Ready(ctx context.Context) error {
	return errors.Join(in.main.Ping(ctx), in.mail.Ping(ctx))
}

// Names lists the workspaces.
func (in *Installation) Names(ctx context.Context) ([]string, error) {
	return auth.Workspaces(ctx, in.main.Global())
}

// eachOperator visits every workspace as its owner, until one fails.
func (in *Installation) eachOperator(ctx context.Context, visit func(*Person) error) error {
	names, err := in.Names(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		// A name becomes a path, and the rows may have come from a backup.
		if err := auth.CheckName("workspace", name); err != nil {
			return err
		}
		p, err := in.Operator(ctx, name)
		if err == nil {
			err = visit(p)
		}
		if err != nil {
			return fmt.Errorf("workspace %s: %w", name, err)
		}
	}
	return nil
}

// CreateWorkspace makes an empty workspace.
func (in *Installation) CreateWorkspace(ctx context.Context, name string) error {
	created, err := in.register(ctx, name)
	if err == nil && !created {
		err = refuse(Conflict, "there is already a workspace named %q; use it with --workspace %[1]s", name)
	}
	if err != nil {
		return err
	}
	_, err = in.workspace(ctx, name)
	return err
}

// CreateWorkspaceFrom makes a workspace whose policy starts as a template.
func (in *Installation) CreateWorkspaceFrom(ctx context.Context, name, template string) error {
	policy, err := gate.Template(template)
	if err != nil {
		return refuse(Invalid, "%w", err)
	}
	if err := in.CreateWorkspace(ctx, name); err != nil {
		return err
	}
	owner, err := in.Operator(ctx, name)
	if err != nil {
		return err
	}
	return owner.Gate().ApplyPolicy(ctx, policy)
}

func (in *Installation) register(ctx context.Context, name string) (created bool, err error) {
	err = in.main.Workspace(name).Write(ctx, func(tx *db.Tx) (err error) {
		created, err = auth.CreateWorkspace(ctx, tx)
		return err
	})
	return created, err
}

// workspace returns an existing workspace, opening it the first time. It must
// not be called inside a write.
func (in *Installation) workspace(ctx context.Context, name string) (*Workspace, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if w, ok := in.workspaces[name]; ok {
		return w, nil
	}
	exists, err := auth.WorkspaceExists(ctx, in.main.Workspace(name))
	switch {
	case err != nil || exists:
	case name == DefaultName:
		_, err = in.register(ctx, name)
	default:
		err = refuse(NotFound, "there is no workspace named %q; see 'chiusa workspace list', or make it with 'chiusa workspace create'", name)
	}
	if err != nil {
		return nil, err
	}
	w, err := openWorkspace(ctx, in, name)
	if err != nil {
		return nil, fmt.Errorf("opening workspace %s: %w", name, err)
	}
	in.workspaces[name] = w
	return w, nil
}

// resolver returns the name server that every look-up of ours goes to.
func (in *Installation) resolver() *net.Resolver {
	if in.options.DNS == "" {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, in.options.DNS)
	}}
}

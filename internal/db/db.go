// Package db stores rows in SQLite or PostgreSQL, behind SQL that is written
// once.
//
// Stores never hold a connection. They are handed a Scope or a Tx, which binds
// $1 of every statement to one workspace, so a store cannot name another.
package db

import (
	"context"
	"crypto/cipher"
	"database/sql"
	"errors"
	"fmt"
)

// Schema is one of the two groups of tables. No transaction spans them, so a
// long mail sync never stalls the gate.
type Schema string

// The schemas.
const (
	Main Schema = "main"
	Mail Schema = "mail"
)

// Dialect is a database engine. Only migrations and full-text search may
// depend on it.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
)

// ErrNotFound is returned by One and Value when no row matches.
var ErrNotFound = errors.New("not found")

// Config says where a database is.
type Config struct {
	Schema Schema
	// Dir holds the SQLite files. It is not used when URL is set.
	Dir string
	// URL selects PostgreSQL.
	URL string
	// SecretKey encrypts secrets at rest; see LoadSecretKey.
	SecretKey []byte
	// AsItIs refuses a database of an earlier format, which would otherwise be
	// migrated and so closed to the chiusa that uses it.
	AsItIs bool
	// Intercept, if set, runs each statement and commit of a transaction in
	// our place, so that a test can fail it before or after it takes effect.
	Intercept func(statement string, run func() error) error
}

// DB is an open, migrated database.
type DB struct {
	engine    engine
	schema    Schema
	secrets   cipher.AEAD
	intercept func(statement string, run func() error) error
}

// engine is what differs between SQLite and PostgreSQL at run time.
type engine interface {
	runner
	dialect() Dialect
	// beginWrite starts a transaction that holds the named lock.
	beginWrite(ctx context.Context, lock string) (transaction, error)
	beginRead(ctx context.Context) (readTransaction, error)
	// tryLease takes the named lease unless somebody holds it. lost is called
	// if it can no longer be vouched for.
	tryLease(ctx context.Context, name string, lost func()) (release func(), err error)
	close() error
}

type runner interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

type readTransaction interface {
	runner
	Rollback() error
}

type transaction interface {
	runner
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	Commit() error
	Rollback() error
}

// Open opens the database, creating it and applying migrations as needed.
func Open(ctx context.Context, config Config) (*DB, error) {
	secrets, err := newCipher(config.SecretKey)
	if err != nil {
		return nil, err
	}
	d := &DB{schema: config.Schema, secrets: secrets, intercept: config.Intercept}
	if d.intercept == nil {
		d.intercept = func(_ string, run func() error) error { return run() }
	}
	if config.URL != "" {
		d.engine, err = openPostgres(ctx, config)
	} else {
		d.engine, err = openSQLite(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the %s database: %w", config.Schema, err)
	}
	return d, nil
}

// Close releases the connections and every lease.
func (d *DB) Close() error { return d.engine.close() }

// Workspace returns the scope of one workspace's rows.
func (d *DB) Workspace(name string) Scope { return Scope{binding{db: d, workspace: name, bound: true}} }

// Global returns the scope of the few rows that belong to no workspace, or
// that select one: the list of workspaces, people, credentials. It binds no
// argument.
func (d *DB) Global() Scope { return Scope{binding{db: d}} }

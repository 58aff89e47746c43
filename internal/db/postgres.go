package db

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// Advisory locks are shared by a whole database, so their keys include the
// schema: two installations may live side by side.
const lockKey = `hashtextextended(current_schema() || '/' || $1, 0)`

// Both pools of both schemas and the leases stay under PostgreSQL's default of
// 100 connections with two nodes. Readers have a pool of their own so that a
// writer which reads outside its transaction never waits for another writer.
const postgresPoolSize = 10

const connectTimeout = 10 * time.Second

type postgresEngine struct {
	*sql.DB // the readers
	writers *sql.DB
	leases  postgresLeases
	// turns queues this process's writers by lock, so that one busy workspace
	// cannot fill the pool with waiters.
	turns sync.Map
}

func openPostgres(ctx context.Context, config Config) (engine, error) {
	settings, err := pgx.ParseConfig(config.URL)
	if err != nil {
		// The parser's message may quote the password.
		return nil, errors.New("the URL is not of the form postgres://USER:PASSWORD@HOST/DATABASE")
	}
	settings.ConnectTimeout = cmp.Or(settings.ConnectTimeout, connectTimeout)
	// A node that vanishes must not keep its locks for TCP's two hours. These are
	// not start-up parameters, because PgBouncer refuses those that it does not know.
	settings.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.Exec(ctx, `SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`).Close()
	}
	pool := func() *sql.DB {
		pool := stdlib.OpenDB(*settings)
		pool.SetMaxOpenConns(postgresPoolSize)
		pool.SetMaxIdleConns(postgresPoolSize)
		pool.SetConnMaxIdleTime(time.Minute)
		return pool
	}
	e := &postgresEngine{DB: pool(), writers: pool(), leases: postgresLeases{settings: settings}}
	opening, err := e.beginWrite(ctx, "migrate")
	if err == nil {
		err = errors.Join(migrate(ctx, e.DB, config, Postgres), opening.Rollback())
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *postgresEngine) dialect() Dialect { return Postgres }

func (e *postgresEngine) beginRead(ctx context.Context) (readTransaction, error) {
	return e.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
}

func (e *postgresEngine) beginWrite(ctx context.Context, lock string) (transaction, error) {
	stored, _ := e.turns.LoadOrStore(lock, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	finish := sync.OnceFunc(func() { <-turn })
	// Read committed, so that each statement sees what the lock's last holder wrote.
	inner, err := e.writers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		finish()
		return nil, err
	}
	tx := postgresTx{inner, finish}
	if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(`+lockKey+`)`, lock); err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

type postgresTx struct {
	*sql.Tx
	finish func()
}

func (tx postgresTx) Commit() error {
	defer tx.finish()
	return tx.Tx.Commit()
}

func (tx postgresTx) Rollback() error {
	defer tx.finish()
	return tx.Tx.Rollback()
}

func (e *postgresEngine) tryLease(ctx context.Context, name string, lost func()) (func(), error) {
	return e.leases.try(ctx, name, lost)
}

func (e *postgresEngine) close() error {
	e.leases.mu.Lock()
	defer e.leases.mu.Unlock()
	e.leases.drop()
	return errors.Join(e.Close(), e.writers.Close())
}

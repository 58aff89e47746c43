package db

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// A node notices a dead connection well before the server does and hands its
// leases to another.
const (
	leasePingEvery = 2 * time.Second
	leaseTimeout   = 10 * time.Second
)

// postgresLeases holds all of a process's leases as advisory locks on one
// connection, so they end when it does.
type postgresLeases struct {
	settings *pgx.ConnConfig
	mu       sync.Mutex
	conn     *pgx.Conn
	held     map[string]func() // how to tell each holder that its lease is lost
}

func (l *postgresLeases) try(ctx context.Context, name string, lost func()) (func(), error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// PostgreSQL would grant the same connection the lock twice.
	if _, taken := l.held[name]; taken {
		return nil, ErrHeld
	}
	if l.conn == nil {
		conn, err := pgx.ConnectConfig(ctx, l.settings)
		if err != nil {
			return nil, err
		}
		l.conn, l.held = conn, map[string]func(){}
		go l.watch(conn)
	}
	granted, err := l.ask(`SELECT pg_try_advisory_lock(`+lockKey+`)`, name)
	if err != nil {
		return nil, err
	}
	if !granted {
		return nil, ErrHeld
	}
	l.held[name] = lost
	conn := l.conn
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.conn == conn {
			delete(l.held, name)
			_, _ = l.ask(`SELECT pg_advisory_unlock(`+lockKey+`)`, name)
		}
	}, nil
}

// ask takes no caller's context: cancelling it would close the connection
// under every other lease.
func (l *postgresLeases) ask(query string, args ...any) (answer bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), leaseTimeout)
	defer cancel()
	if err = l.conn.QueryRow(ctx, query, args...).Scan(&answer); err != nil {
		l.drop()
	}
	return answer, err
}

func (l *postgresLeases) watch(conn *pgx.Conn) {
	for alive := true; alive; {
		time.Sleep(leasePingEvery)
		l.mu.Lock()
		if alive = l.conn == conn; alive {
			alive, _ = l.ask(`SELECT true`)
		}
		l.mu.Unlock()
	}
}

func (l *postgresLeases) drop() {
	for _, lost := range l.held {
		lost()
	}
	if l.conn != nil {
		_ = l.conn.Close(context.Background())
	}
	l.conn, l.held = nil, nil
}

package db

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// sqliteCode returns the primary result code in err, or 0.
func sqliteCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code() & 0xff
	}
	return 0
}

// DiskFault reports whether SQLite could not write for want of a sound disk with room.
func DiskFault(err error) bool {
	code := sqliteCode(err)
	return code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR
}

// Remedy says what an operator can do about an engine's error, or returns "".
func Remedy(err error) string {
	if _, unreachable := errors.AsType[*pgconn.ConnectError](err); unreachable {
		return "see that PostgreSQL runs, and check --database and PGPASSWORD"
	}
	if DiskFault(err) {
		return "see that the data directory's disk has room and is sound"
	}
	switch sqliteCode(err) {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return "keep a copy of the data directory, and restore a backup"
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return "run chiusa as the user who owns the data directory and all in it"
	case sqlite3.SQLITE_BUSY:
		return "another process is writing for long, as 'chiusa forget' does; try again"
	}
	return ""
}

package db

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

// Row is the current row of a result.
type Row interface{ Scan(into ...any) error }

// Each calls visit for every row. Within a transaction, visit must not run
// another statement.
func Each(ctx context.Context, q Querier, visit func(Row) error, query string, args ...any) error {
	rows, err := q.query(ctx, query, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// All returns every row, read by scan. The slice is never nil.
func All[T any](ctx context.Context, q Querier, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := Each(ctx, q, func(row Row) error {
		value, err := scan(row)
		all = append(all, value)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return all, nil
}

// One returns the first row, or ErrNotFound.
func One[T any](ctx context.Context, q Querier, scan func(Row) (T, error), query string, args ...any) (first T, err error) {
	all, err := All(ctx, q, scan, query, args...)
	if err != nil {
		return first, err
	}
	if len(all) == 0 {
		return first, ErrNotFound
	}
	return all[0], nil
}

// Value returns the only column of the first row, or ErrNotFound.
func Value[T any](ctx context.Context, q Querier, query string, args ...any) (T, error) {
	return One(ctx, q, scanColumn[T], query, args...)
}

// Values returns the only column of every row.
func Values[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return All(ctx, q, scanColumn[T], query, args...)
}

func scanColumn[T any](row Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// Time scans Unix milliseconds into t, and 0 or NULL as the zero time.
func Time(t *time.Time) sql.Scanner { return timeColumn{t} }

type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(src any) error {
	var ms sql.NullInt64
	err := ms.Scan(src)
	if *c.into = (time.Time{}); ms.Int64 != 0 {
		*c.into = time.UnixMilli(ms.Int64).UTC()
	}
	return err
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// JSON stores value in a TEXT column, or scans one into it if it is a pointer.
// It also passes a list of strings, on both engines:
//
//	WHERE id IN (SELECT value FROM json_each($2))
func JSON(value any) JSONColumn { return JSONColumn{value} }

// JSONColumn is an argument or a destination made by JSON.
type JSONColumn struct{ value any }

// Value implements driver.Valuer.
func (c JSONColumn) Value() (driver.Value, error) {
	// To SQLite's json_each, null is a list of one.
	if list := reflect.ValueOf(c.value); list.Kind() == reflect.Slice && list.IsNil() {
		return "[]", nil
	}
	data, err := json.Marshal(c.value)
	return string(data), err
}

// Scan implements sql.Scanner.
func (c JSONColumn) Scan(src any) error {
	switch data := src.(type) {
	case string:
		return json.Unmarshal([]byte(data), c.value)
	case []byte:
		return json.Unmarshal(data, c.value)
	}
	return fmt.Errorf("cannot read a %T as JSON", src)
}

// NewID returns an unguessable id such as "s_7f3a09c1d2e4b6a8".
func NewID(prefix string) string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // documented never to fail
	return prefix + "_" + hex.EncodeToString(random[:])
}

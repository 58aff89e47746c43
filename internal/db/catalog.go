package db

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// A table is the shape of some rows, as both engines have it.
type table struct {
	name    string
	columns []string
	kinds   []kind
}

// kind is the Go type in which a column's values are copied.
type kind byte

const (
	nullKind  kind = '0'
	intKind   kind = 'i'
	boolKind  kind = 'b'
	floatKind kind = 'f'
	textKind  kind = 't'
	bytesKind kind = 'y'
)

func kindOf(declared string) (kind, bool) {
	switch strings.ToUpper(declared) {
	case "BIGINT", "INTEGER":
		return intKind, true
	case "BOOLEAN":
		return boolKind, true
	case "DOUBLE PRECISION":
		return floatKind, true
	case "TEXT":
		return textKind, true
	case "BYTEA":
		return bytesKind, true
	}
	return nullKind, false
}

// catalog lists a schema's tables, each after those it refers to. It asks an
// empty SQLite database that has had the migrations, so a new table is copied
// without being listed anywhere, and a stranger's table in PostgreSQL is not.
func catalog(ctx context.Context, schema Schema) ([]table, error) {
	empty, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	empty.SetMaxOpenConns(1) // each connection would be a database of its own
	if err := migrate(ctx, empty, Config{Schema: schema}, SQLite); err != nil {
		return nil, err
	}
	return sqliteTables(ctx, empty, schema)
}

func sqliteTables(ctx context.Context, from runner, schema Schema) (tables []table, err error) {
	names, err := column(ctx, from, `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name <> $1 ORDER BY name`, schema.versionTable())
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	var add func(names []string) error
	add = func(names []string) error {
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name] = true
			parents, err := column(ctx, from, `SELECT "table" FROM pragma_foreign_key_list($1)`, name)
			if err == nil {
				err = add(parents)
			}
			if err != nil {
				return err
			}
			t, err := sqliteTable(ctx, from, name)
			if err != nil {
				return err
			}
			tables = append(tables, t)
		}
		return nil
	}
	err = add(names)
	return tables, err
}

func sqliteTable(ctx context.Context, from runner, name string) (table, error) {
	t := table{name: name}
	columns, err := column(ctx, from, `SELECT name || ' ' || type FROM pragma_table_info($1)`, name)
	for _, described := range columns {
		column, declared, _ := strings.Cut(described, " ")
		kind, known := kindOf(declared)
		if !known {
			return t, fmt.Errorf("%s.%s has the type %q, which cannot be copied between engines", name, column, declared)
		}
		t.columns, t.kinds = append(t.columns, column), append(t.kinds, kind)
	}
	return t, err
}

func column(ctx context.Context, from runner, query string, args ...any) (values []string, err error) {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		value, err := scanColumn[string](rows)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

func (t table) columnList() string { return `"` + strings.Join(t.columns, `", "`) + `"` }

func (t table) selectAll() string { return `SELECT ` + t.columnList() + ` FROM "` + t.name + `"` }

// heading names the table and its shape in a dump.
func (t table) heading() string { return fmt.Sprintf("%s (%s) %s", t.name, t.columnList(), t.kinds) }

// cursor is what *sql.Rows and pgx.Rows share.
type cursor interface {
	Row
	Next() bool
	Err() error
}

// tableRows reads a table as the same Go values from either engine: SQLite
// has no booleans, and keeps whatever type it was given. It is a pgx.CopyFromSource.
type tableRows struct {
	cursor
	table table
}

func (r tableRows) Values() ([]any, error) {
	values := make([]any, len(r.table.kinds))
	into := make([]any, len(values))
	for i, kind := range r.table.kinds {
		into[i] = typedCell{kind, &values[i]}
	}
	return values, r.Scan(into...)
}

func (r tableRows) each(visit func([]any) error) error {
	for r.Next() {
		values, err := r.Values()
		if err == nil {
			err = visit(values)
		}
		if err != nil {
			return err
		}
	}
	return r.Err()
}

type typedCell struct {
	kind kind
	into *any
}

func (c typedCell) Scan(src any) (err error) {
	switch {
	case src == nil:
	case c.kind == intKind:
		*c.into, err = convert[int64](src)
	case c.kind == boolKind:
		*c.into, err = convert[bool](src)
	case c.kind == floatKind:
		*c.into, err = convert[float64](src)
	case c.kind == textKind:
		*c.into, err = convert[string](src)
	default:
		var data []byte
		if data, err = convert[[]byte](src); data == nil {
			data = []byte{} // nil would be stored as NULL
		}
		*c.into = data
	}
	return err
}

func convert[T any](src any) (T, error) {
	var value sql.Null[T]
	err := value.Scan(src)
	return value.V, err
}

func eachRow(ctx context.Context, from runner, t table, visit func([]any) error) error {
	rows, err := from.QueryContext(ctx, t.selectAll())
	if err != nil {
		return err
	}
	defer rows.Close()
	return tableRows{rows, t}.each(func(row []any) error {
		if err := ctx.Err(); err != nil { // SQLite's rows do not watch for it
			return err
		}
		return visit(row)
	})
}

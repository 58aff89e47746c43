package db

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestValuesComeBackAsTheyWere(t *testing.T) {
	for _, tt := range []struct {
		kind  kind
		value any
	}{
		{intKind, int64(-1 << 63)}, {intKind, nil}, {boolKind, true}, {boolKind, false}, {floatKind, -0.25},
		{textKind, ""}, {textKind, "caffè\n"}, {bytesKind, []byte{}}, {bytesKind, bytes.Repeat([]byte{0, 255}, 1<<20)},
	} {
		got, err := readValue(bufio.NewReader(bytes.NewReader(appendValues(nil, tt.value))), tt.kind)
		if err != nil || !reflect.DeepEqual(got, tt.value) {
			t.Errorf("%.20v came back as %.20v, %v", tt.value, got, err)
		}
	}
}

// This fails if a migration adds a column of a type that cannot be copied.
func TestTheCatalogPutsParentsFirst(t *testing.T) {
	position := map[string]int{}
	for _, schema := range []Schema{Main, Mail} {
		tables, err := catalog(t.Context(), schema)
		if err != nil {
			t.Fatal(err)
		}
		for i, table := range tables {
			position[table.name] = i + 1
		}
	}
	if position["mailboxes"] == 0 || position["mailboxes"] > position["mail_folders"] || position["migrations_main"] != 0 {
		t.Errorf("the order is %v", position)
	}
}

const firstSettings = `settings ("workspace", "name", "value") tty`

func TestADumpOfAnOlderFormatIsBroughtUpToDate(t *testing.T) {
	dir := t.TempDir()
	dump := appendValues(nil, int64(2), firstSettings, true, "default", "empty", []byte{}, false)
	if err := Load(t.Context(), dir, bufio.NewReader(bytes.NewReader(dump)), Main); err != nil {
		t.Fatal(err)
	}
	d, err := Open(t.Context(), Config{Schema: Main, Dir: dir, SecretKey: make([]byte, SecretKeySize)})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	name, err := Value[string](t.Context(), d.Global(), `SELECT name FROM settings WHERE NOT EXISTS (SELECT 1 FROM keys)`)
	if name != "empty" || err != nil {
		t.Errorf("got %q, %v", name, err)
	}
}

func TestLoadRefusesWhatDumpWouldNotWrite(t *testing.T) {
	start := func(more ...any) []byte { return appendValues(nil, append([]any{int64(2), firstSettings}, more...)...) }
	for name, tt := range map[string]struct {
		dump []byte
		want string
	}{
		"a newer format":    {appendValues(nil, int64(99999)), ErrNewerDump.Error()},
		"no format":         {appendValues(nil, int64(0)), ErrBadDump.Error()},
		"another table":     {appendValues(nil, int64(2), `sqlite_schema ("sql") t`), ErrBadDump.Error()},
		"a wrong type":      {start(true, int64(1)), ErrBadDump.Error()},
		"a false length":    {binary.AppendVarint(append(start(true), byte(textKind)), 1<<40), ErrBadDump.Error()},
		"a negative length": {binary.AppendVarint(append(start(true), byte(textKind)), -1), ErrBadDump.Error()},
		"a missing value":   {start(true, "a", "b", nil, false), "NOT NULL"},
		"a row twice":       {start(true, "a", "b", []byte{1}, true, "a", "b", []byte{1}, false), "UNIQUE"},
		"no end":            {start(true, "a", "b", []byte{1}), "EOF"},
	} {
		err := Load(t.Context(), t.TempDir(), bufio.NewReader(bytes.NewReader(tt.dump)), Main)
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", name, err, tt.want)
		}
	}
}

func TestFilesInUseCannotBeClaimed(t *testing.T) {
	config := Config{Schema: Main, Dir: t.TempDir(), SecretKey: make([]byte, SecretKeySize)}
	d, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if _, err := CopyToPostgres(t.Context(), config, nil); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v", err)
	}
}

// A value that is read is written back as one that reads the same, from no more bytes.
func FuzzReadValue(f *testing.F) {
	for _, value := range []any{int64(-3), true, 0.25, "caffè", []byte{0}, nil} {
		f.Add(appendValues(nil, value))
	}
	f.Fuzz(func(t *testing.T, dump []byte) {
		for _, kind := range []kind{intKind, boolKind, floatKind, textKind, bytesKind} {
			value, err := readValue(bufio.NewReader(bytes.NewReader(dump)), kind)
			if err != nil {
				continue
			}
			written := appendValues(nil, value)
			again, err := readValue(bufio.NewReader(bytes.NewReader(written)), kind)
			if err != nil || len(written) > len(dump) || !bytes.Equal(appendValues(nil, again), written) {
				t.Fatalf("%q gives %v, and then %v, %v", dump, value, again, err)
			}
		}
	})
}

package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"chiusa/gate"
	"chiusa/internal/db"
)

// A MarkedFile is a file, or a folder with all in it, that holds outside data.
type MarkedFile struct {
	gate.Mark
	// Session last wrote it.
	Session string    `json:"session"`
	At      time.Time `json:"at"`
}

const selectMarks = `SELECT path, session, at, sealed, checkout FROM marked_files WHERE workspace = $1 `

func scanMark(row db.Row) (m MarkedFile, err error) {
	var name []byte
	err = row.Scan(&name, &m.Session, db.Time(&m.At), &m.Sealed, &m.Checkout)
	m.Path, m.Source = string(name), gate.FileSource(string(name))
	return m, err
}

// fold returns a path as the table is keyed: in lower case, since some file systems ignore case.
func fold(name string) []byte { return []byte(strings.ToLower(name)) }

// below returns the range of folds that lie in a folder.
func below(dir string) (from, to []byte) {
	dir = strings.TrimSuffix(dir, "/")
	return fold(dir + "/"), fold(dir + "0") // the byte after "/"
}

// Mark notes that a session has written outside data to the paths. A seal stays
// until the mark is cleared, since a later writer may only have added to the file.
func Mark(ctx context.Context, tx *db.Tx, session string, sealed bool, paths []string) error {
	return mark(ctx, tx, session, sealed, false, paths)
}

// MarkCheckouts is Mark for work trees that git has filled from outside.
func MarkCheckouts(ctx context.Context, tx *db.Tx, session string, sealed bool, paths []string) error {
	return mark(ctx, tx, session, sealed, true, paths)
}

func mark(ctx context.Context, tx *db.Tx, session string, sealed, checkout bool, paths []string) error {
	for _, name := range paths {
		if err := tx.Exec(ctx, `INSERT INTO marked_files (workspace, fold, path, session, at, sealed, checkout, depth, first_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $5)
			ON CONFLICT (workspace, fold) DO UPDATE SET session = excluded.session, at = excluded.at,
				sealed = marked_files.sealed OR excluded.sealed, checkout = marked_files.checkout AND excluded.checkout`,
			fold(name), []byte(name), session, time.Now(), sealed, checkout, strings.Count(name, "/")); err != nil {
			return err
		}
	}
	return nil
}

// MarksOver returns the marks that a decision on the paths can turn on: those
// at or above each, and enough of those below it.
func MarksOver(ctx context.Context, q db.Querier, paths []gate.Path) (marks []MarkedFile, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if exist, err := db.Value[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM marked_files WHERE workspace = $1)`); err != nil || !exist {
		return nil, err
	}
	asked, searched := map[string]bool{}, map[gate.Path]bool{}
	for _, p := range paths {
		name := gate.Fixed(p)
		above, err := marksAbove(ctx, q, name, asked)
		if err != nil {
			return nil, err
		}
		marks = append(marks, above...)
		if searched[p] {
			continue
		}
		searched[p] = true
		found, err := marksBelow(ctx, q, p)
		if err != nil {
			return nil, err
		}
		marks = append(marks, found...)
	}
	slices.SortFunc(marks, func(a, b MarkedFile) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(marks, func(a, b MarkedFile) bool { return a.Path == b.Path }), nil
}

// inRange selects the marks from $2 up to $3. It and the other conditions here
// are each written so that only one index fits, whatever the planner's statistics.
const inRange = `AND fold >= $2 AND fold < $3 `

// marksBelow returns enough of the marks below a path to settle a decision. Any
// one settles a whole tree, and one that lies directly in a folder settles its
// listing. A sealed mark counts for more, so it is looked for as well.
func marksBelow(ctx context.Context, q db.Querier, p gate.Path) (marks []MarkedFile, err error) {
	if p.Glob {
		return marksMatching(ctx, q, p)
	}
	from, to := below(gate.Fixed(p))
	add := func(condition string, args ...any) (found bool) {
		var first []MarkedFile
		if err == nil {
			first, err = db.All(ctx, q, scanMark, selectMarks+condition+` LIMIT 1`, append([]any{from, to}, args...)...)
		}
		marks = append(marks, first...)
		return len(first) > 0
	}
	if !add(inRange + `ORDER BY fold`) {
		return nil, err
	}
	anySealed, depth := add(inRange+`AND sealed ORDER BY fold`), strings.Count(string(from), "/")
	if !p.Tree && add(`AND (depth, fold) >= ($4, $2) AND (depth, fold) < ($4, $3) ORDER BY depth, fold`, depth) && anySealed {
		add(inRange+`AND sealed AND depth + 0 = $4 ORDER BY fold`, depth)
	}
	return marks, err
}

// marksMatching is marksBelow for a pattern. It reads the names that begin as
// the pattern does, and keeps one mark at or above a match, one directly in a
// match and one deeper, and the same of the sealed ones.
func marksMatching(ctx context.Context, q db.Querier, p gate.Path) (marks []MarkedFile, err error) {
	pattern := gate.CleanPath(p.Name)
	start, _, _ := strings.Cut(pattern, "*")
	from := fold(start)
	to := append(slices.Clone(from), 0xff) // above every byte of UTF-8
	overlaps, depth := gate.Overlaps(p), strings.Count(pattern, "/")
	for _, condition := range []string{"", "AND sealed "} {
		var byDepth [3][]byte
		err := db.Each(ctx, q, func(row db.Row) error {
			var name []byte
			err := row.Scan(&name)
			if i := min(max(bytes.Count(name, []byte("/"))-depth, 0), 2); byDepth[i] == nil && overlaps(string(name)) {
				byDepth[i] = name
			}
			return err
		}, `SELECT fold FROM marked_files WHERE workspace = $1 `+inRange+condition+`ORDER BY fold`, from, to)
		if err != nil {
			return nil, err
		}
		for _, name := range byDepth {
			if name == nil {
				continue
			}
			found, err := db.All(ctx, q, scanMark, selectMarks+`AND fold = $2`, name)
			if err != nil {
				return nil, err
			}
			marks = append(marks, found...)
		}
	}
	return marks, nil
}

// marksAbove returns the marks on a path and on the folders above it, but for
// those already asked about. A marked folder is a prefix of the last mark that
// sorts before the path, so one look-up passes over any number of unmarked ones.
func marksAbove(ctx context.Context, q db.Querier, name string, asked map[string]bool) (marks []MarkedFile, err error) {
	for at := string(fold(name)); !asked[at]; {
		asked[at] = true
		last, err := db.One(ctx, q, scanMark, selectMarks+`AND fold <= $2 ORDER BY fold DESC LIMIT 1`, []byte(at))
		if errors.Is(err, db.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		found := string(fold(last.Path))
		for at != "/" && !strings.HasPrefix(found, at) {
			at = parent(at)
		}
		if at == found {
			marks, at = append(marks, last), parent(at)
		}
	}
	return marks, nil
}

// parent is path.Dir for a path that is already clean.
func parent(name string) string { return name[:max(1, strings.LastIndexByte(name, '/'))] }

// AnySealedMark reports whether any marked file is sealed.
func AnySealedMark(ctx context.Context, q db.Querier) (bool, error) {
	return db.Value[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM marked_files WHERE workspace = $1 AND sealed)`)
}

// MarkedFiles lists every mark, by path.
func MarkedFiles(ctx context.Context, q db.Querier) ([]MarkedFile, error) {
	return db.All(ctx, q, scanMark, selectMarks+`ORDER BY fold`)
}

// FirstMarkedFiles returns the start of that list, and its length.
func FirstMarkedFiles(ctx context.Context, q db.Querier, limit int) (first []MarkedFile, total int, err error) {
	if first, err = db.All(ctx, q, scanMark, selectMarks+`ORDER BY fold LIMIT $2`, limit); err == nil {
		total, err = db.Value[int](ctx, q, `SELECT COUNT(*) FROM marked_files WHERE workspace = $1`)
	}
	return first, total, err
}

// Unmark removes the marks at and below a normalised path, and counts them.
func Unmark(ctx context.Context, tx *db.Tx, name string) (int64, error) {
	from, to := below(name)
	return tx.Change(ctx, `DELETE FROM marked_files WHERE workspace = $1 AND (fold = $2 OR fold >= $3 AND fold < $4)`, fold(name), from, to)
}

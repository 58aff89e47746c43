package workspace

import (
	"bytes"
	"context"
	"path"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"chiusa/gate"
	gatestore "chiusa/gate/store"
	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
)

// Policy returns the policy file in force.
func (p Gate) Policy(ctx context.Context) ([]byte, error) {
	return gatestore.PolicyText(ctx, p.w.db)
}

// ApplyPolicy checks a policy file and puts it in force.
func (p Gate) ApplyPolicy(ctx context.Context, text []byte) error {
	return p.changePolicy(ctx, func([]byte) ([]byte, error) {
		if _, err := gate.ParsePolicy(text); err != nil {
			return nil, err
		}
		// It is shown and edited later, so it is kept as plain UTF-8 however it was saved.
		text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
		return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
	})
}

// MapTool declares a tool in the policy.
func (p Gate) MapTool(ctx context.Context, name string, tool gate.Tool) error {
	return p.changePolicy(ctx, func(text []byte) ([]byte, error) { return gate.WithTool(text, name, tool) })
}

// StopAsking adds grants to the policy, such as those that the report suggests.
func (p Gate) StopAsking(ctx context.Context, grants ...gate.Grant) error {
	return p.changePolicy(ctx, func(text []byte) ([]byte, error) { return gate.WithGrants(text, grants...) })
}

func (p *Person) changePolicy(ctx context.Context, edit func([]byte) ([]byte, error)) error {
	if err := p.require(auth.Admin); err != nil {
		return err
	}
	return p.w.db.Write(ctx, func(tx *db.Tx) error { return p.editPolicy(ctx, tx, edit) })
}

// editPolicy stores and records the edited policy, for an admin.
func (p *Person) editPolicy(ctx context.Context, tx *db.Tx, edit func([]byte) ([]byte, error)) error {
	text, err := gatestore.PolicyText(ctx, tx)
	if err != nil {
		return err
	}
	if text, err = edit(text); err != nil {
		return InvalidRequest(err)
	}
	digest, err := gatestore.PutPolicy(ctx, tx, text)
	if err == nil {
		_, err = p.w.ledger.Append(ctx, tx, ledger.Record{Kind: ledger.Authorize, Actor: p.Actor(), Action: "policy.apply", Digest: digest})
	}
	return err
}

// GateMode returns the mode, for a banner while it is log.
func (p Gate) GateMode(ctx context.Context) (gatestore.Mode, error) {
	return gatestore.CurrentMode(ctx, p.w.db, time.Now())
}

// SetGateMode changes the mode.
func (p Gate) SetGateMode(ctx context.Context, to gate.Mode) (mode gatestore.Mode, err error) {
	if to != gate.ModeRedirect && to != gate.ModeBlock && to != gate.ModeLog {
		return mode, refuse(Invalid, "%.40q is not a mode; use redirect, block or log", to)
	}
	err = p.authorize(ctx, auth.Admin, "gate.mode", func(tx *db.Tx, record *ledger.Record) (err error) {
		record.Object = string(to)
		mode, err = gatestore.SetMode(ctx, tx, to, time.Now())
		return err
	})
	return mode, err
}

// MarkedFiles lists the files that hold outside data.
func (p Gate) MarkedFiles(ctx context.Context) ([]gatestore.MarkedFile, error) {
	return gatestore.MarkedFiles(ctx, p.w.db)
}

// FirstMarkedFiles returns the start of MarkedFiles, and how many there are.
func (p Gate) FirstMarkedFiles(ctx context.Context, limit int) ([]gatestore.MarkedFile, int, error) {
	return gatestore.FirstMarkedFiles(ctx, p.w.db, limit)
}

// AcceptFiles vouches for a file, or for all in a folder, and counts the marks
// removed. names are its absolute paths: as it is called, and as links resolve.
func (p Gate) AcceptFiles(ctx context.Context, names ...string) (accepted int64, err error) {
	err = p.authorize(ctx, auth.Reviewer, "files.accept", func(tx *db.Tx, record *ledger.Record) error {
		for _, name := range names {
			name = path.Clean(name)
			removed, err := gatestore.Unmark(ctx, tx, name)
			if err != nil {
				return err
			}
			switch above, err := gatestore.MarksOver(ctx, tx, []gate.Path{{Name: name}}); {
			case err != nil:
				return err
			case len(above) > 0:
				return refuse(Conflict, "the whole of %s is marked, as any file in it may have been written; accept that, or move the file out", above[0].Path)
			}
			accepted, record.Object = accepted+removed, string(gate.FileSource(name))
		}
		if accepted == 0 {
			return refuse(NotFound, "nothing is marked at %s; see 'chiusa files list'", strings.Join(names, " or "))
		}
		return nil
	})
	return accepted, err
}

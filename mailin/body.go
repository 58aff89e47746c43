package mailin

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"chiusa/extractor"
	"chiusa/internal/db"
)

// body is what is stored of a message besides its card. Its parts are compressed
// together, as the text mostly repeats the raw bytes.
type body struct {
	raw     []byte // the first partSize bytes
	text    []byte
	details []byte // JSON, which a later extractor can still read
}

// details is a Result without the fields that are stored on their own.
type details struct {
	*extractor.Result
	Card struct{} `json:"card,omitzero"`
	Text struct{} `json:"text,omitzero"`
}

func packBody(result *extractor.Result, raw []byte, scratch *scratch) ([]byte, error) {
	plain := &scratch.plain
	plain.Reset()
	plain.Write(binary.LittleEndian.AppendUint32(plain.AvailableBuffer(), uint32(len(raw))))
	plain.Write(binary.LittleEndian.AppendUint32(plain.AvailableBuffer(), uint32(len(result.Text))))
	plain.Write(raw)
	plain.WriteString(result.Text)
	err := json.NewEncoder(plain).Encode(details{Result: result})
	scratch.packed = s2.Encode(scratch.packed[:cap(scratch.packed)], plain.Bytes())
	return bytes.Clone(scratch.packed), err
}

var errDamaged = errors.New("a stored message is damaged; restore a backup")

func unpackBody(packed []byte) (body, error) {
	plain, err := s2.Decode(nil, packed)
	if err != nil || len(plain) < 8 {
		return body{}, errDamaged
	}
	rawEnd := int(binary.LittleEndian.Uint32(plain))
	textEnd := rawEnd + int(binary.LittleEndian.Uint32(plain[4:]))
	plain = plain[8:]
	if textEnd > len(plain) {
		return body{}, errDamaged
	}
	return body{plain[:rawEnd:rawEnd], plain[rawEnd:textEnd], plain[textEnd:]}, nil
}

func scanBody(row db.Row) (body, error) {
	var packed sql.RawBytes
	if err := row.Scan(&packed); err != nil {
		return body{}, err
	}
	return unpackBody(packed)
}

// result returns all but the card.
func (b body) result() (r extractor.Result, err error) {
	if err := json.Unmarshal(b.details, &r); err != nil {
		return r, fmt.Errorf("%w: %w", errDamaged, err)
	}
	r.Text = string(b.text)
	return r, nil
}

// Text returns all that the extractor found in a message. Only its Card may be
// shown to an agent.
func (s *Store) Text(ctx context.Context, id string) (extractor.Result, error) {
	if err := checkID(id); err != nil {
		return extractor.Result{}, err
	}
	r, err := db.One(ctx, s.db, func(row db.Row) (r extractor.Result, err error) {
		var packed sql.RawBytes
		var card extractor.Card
		var thread int64
		if err := row.Scan(&packed, db.JSON(&card), &thread); err != nil {
			return r, err
		}
		b, err := unpackBody(packed)
		if err == nil {
			r, err = b.result()
		}
		r.Card = card
		r.Card.Thread = threadID(thread)
		return r, err
	}, `SELECT b.body, m.card, m.thread`+fromBodyByID, id)
	return r, missing(err, id)
}

const fromBodyByID = ` FROM messages m JOIN message_bodies b ON b.workspace = $1 AND b.seq = m.seq WHERE m.workspace = $1 AND m.id = $2`

// Raw returns a message's bytes, or the first of them if it was too large to
// take. They may be parsed only in a sandbox.
func (s *Store) Raw(ctx context.Context, id string) (raw []byte, err error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	err = s.db.Read(ctx, func(q db.Querier) error {
		b, err := db.One(ctx, q, scanBody, `SELECT b.body`+fromBodyByID, id)
		raw = b.raw
		if err != nil || len(raw) < partSize {
			return err
		}
		return db.Each(ctx, q, func(row db.Row) error {
			var part sql.RawBytes
			err := row.Scan(&part)
			raw = append(raw, part...)
			return err
		}, `SELECT raw FROM message_parts WHERE workspace = $1 AND id = $2 ORDER BY part`, id)
	})
	return raw, missing(err, id)
}

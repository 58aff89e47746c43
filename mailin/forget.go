package mailin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chiusa/internal/db"
	"chiusa/mailin/index"
)

// IDsFrom returns the ids of all messages from a sender: an address, or "@" and
// a domain with its subdomains.
func (s *Store) IDsFrom(ctx context.Context, sender string) (ids []string, err error) {
	err = s.db.Read(ctx, func(q db.Querier) error {
		ids, _, err = s.messagesFrom(ctx, q, sender)
		return err
	})
	return ids, err
}

func (s *Store) messagesFrom(ctx context.Context, q db.Querier, sender string) (ids []string, seqs []int64, err error) {
	sender = strings.ToLower(strings.TrimSpace(sender))
	if at := strings.LastIndexByte(sender, '@'); at < 0 || at == len(sender)-1 {
		return nil, nil, fmt.Errorf("%w: a sender is an address, or @ and a domain", ErrBadFilter)
	}
	matches, err := s.finder.Find(ctx, q, []index.Word{index.Exact(sender)}, 0, index.End())
	if err != nil {
		return nil, nil, err
	}
	// The index goes by hashes, which is not enough to delete by.
	err = db.Each(ctx, q, func(row db.Row) error {
		m, err := scanMessage(row)
		if isFrom(m.Card.From.Address, sender) {
			ids, seqs = append(ids, m.ID), append(seqs, m.seq)
		}
		return err
	}, `SELECT `+messageColumns+` FROM messages m WHERE workspace = $1 AND seq IN `+numberList+` ORDER BY seq`, db.JSON(matches.Take(len(matches))))
	return ids, seqs, err
}

// isFrom reports whether an address is the sender, or at the sender's domain.
func isFrom(address, sender string) bool {
	sender = strings.ToLower(strings.TrimSpace(sender))
	domain, isDomain := strings.CutPrefix(sender, "@")
	return address == sender || isDomain && (strings.HasSuffix(address, sender) || strings.HasSuffix(address, "."+domain))
}

// Forget removes the bytes, cards and words of all messages from a sender, as
// IDsFrom names them. Their ids are kept, so that they are not stored again.
// The server keeps its copies, and the sender's later mail is taken as usual.
func (s *Store) Forget(ctx context.Context, sender string) (ids []string, err error) {
	err = s.db.Write(ctx, func(tx *db.Tx) error {
		var seqs []int64
		if ids, seqs, err = s.messagesFrom(ctx, tx, sender); err != nil {
			return err
		}
		addresses, err := db.Values[string](ctx, tx, `SELECT address FROM correspondents WHERE workspace = $1`)
		if err != nil {
			return err
		}
		addresses = slices.DeleteFunc(addresses, func(address string) bool { return !isFrom(address, sender) })
		for _, step := range []struct {
			statement string
			argument  any
		}{
			{`INSERT INTO mail_forgotten (workspace, id) SELECT workspace, id FROM messages WHERE workspace = $1 AND seq IN ` + numberList, db.JSON(seqs)},
			{`DELETE FROM message_parts WHERE workspace = $1 AND id IN (SELECT value FROM json_each($2))`, db.JSON(ids)},
			{`DELETE FROM message_bodies WHERE workspace = $1 AND seq IN ` + numberList, db.JSON(seqs)},
			{`DELETE FROM messages WHERE workspace = $1 AND seq IN ` + numberList, db.JSON(seqs)},
			{`DELETE FROM correspondents WHERE workspace = $1 AND address IN (SELECT value FROM json_each($2))`, db.JSON(addresses)},
			{`UPDATE mail_totals SET messages = messages - $2 WHERE workspace = $1`, len(ids)},
		} {
			if err := tx.Exec(ctx, step.statement, step.argument); err != nil {
				return err
			}
		}
		return index.Remove(ctx, tx, seqs)
	})
	return ids, err
}

package auth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"chiusa/internal/db"
)

// How many wrong passwords are allowed in one window. An address gets more,
// because an office shares one.
const (
	attemptWindow      = 15 * time.Minute
	attemptsPerName    = 10
	attemptsPerAddress = 50
)

// ErrThrottled means that no password is checked for now, not even the right one.
var ErrThrottled = errors.New("too many wrong passwords")

// Attempt is one try at a password.
type Attempt struct {
	Name string
	From netip.Addr
}

func (a Attempt) subjects() (name, address []byte) {
	from := a.From.Unmap()
	if from.Is6() {
		network, _ := from.Prefix(64) // one machine has a whole /64; 64 is in range
		from = network.Addr()
	}
	return hashSecret("name " + a.Name), hashSecret("address " + from.String())
}

// Charge counts the attempt as wrong. Commit it before checking the password,
// so that parallel guesses cannot outrun the count.
func (a Attempt) Charge(ctx context.Context, global *db.Tx, now time.Time) error {
	if err := global.Exec(ctx, `DELETE FROM sign_in_attempts WHERE until <= $1`, now); err != nil {
		return err
	}
	name, address := a.subjects()
	if err := charge(ctx, global, address, attemptsPerAddress, now); err != nil {
		return err
	}
	return charge(ctx, global, name, attemptsPerName, now)
}

func charge(ctx context.Context, global *db.Tx, subject []byte, limit int, now time.Time) error {
	counted, err := global.Change(ctx, `INSERT INTO sign_in_attempts (subject, attempts, until) VALUES ($1, 1, $2)
		ON CONFLICT (subject) DO UPDATE SET attempts = sign_in_attempts.attempts + 1
		WHERE sign_in_attempts.attempts < $3`, subject, now.Add(attemptWindow), limit)
	if err == nil && counted == 0 {
		err = fmt.Errorf("%w; wait %.0f minutes, or get a link with 'chiusa user link'", ErrThrottled, attemptWindow.Minutes())
	}
	return err
}

// Refund takes the charge back, because the password was right.
func (a Attempt) Refund(ctx context.Context, global *db.Tx) error {
	name, address := a.subjects()
	return global.Exec(ctx, `UPDATE sign_in_attempts SET attempts = attempts - 1 WHERE subject IN ($1, $2) AND attempts > 0`, name, address)
}

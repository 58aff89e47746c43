package gitobj

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const (
	signatureHeader    = "gpgsig "
	signatureNamespace = "git"
)

// Identity is an author or a committer.
type Identity struct{ Name, Email string }

// Trailer is a "Name: value" line at the end of a commit message.
type Trailer struct{ Name, Value string }

// Commit has at most one parent: neither branch is ever merged.
type Commit struct {
	Tree, Parent      Hash
	Author, Committer Identity
	Time              time.Time
	Subject           string
	Trailers          []Trailer
}

// Sign encodes the commit with a signature in git's SSH format.
func (c Commit) Sign(signer ssh.Signer) (Object, error) {
	head := "tree " + c.Tree.String() + "\n"
	if !c.Parent.IsZero() {
		head += "parent " + c.Parent.String() + "\n"
	}
	head += c.Author.line("author", c.Time) + c.Committer.line("committer", c.Time)
	var message strings.Builder
	message.WriteString("\n" + oneLine(c.Subject, "") + "\n\n")
	for _, trailer := range c.Trailers {
		message.WriteString(trailer.Name + ": " + oneLine(trailer.Value, "") + "\n")
	}
	signature, err := sshsig.Sign(strings.NewReader(head+message.String()), signer, sshsig.HashSHA256, signatureNamespace)
	if err != nil {
		return Object{}, fmt.Errorf("signing a commit: %w", err)
	}
	folded := strings.ReplaceAll(strings.TrimSpace(string(sshsig.Armor(signature))), "\n", "\n ")
	return CommitObject([]byte(head + signatureHeader + folded + "\n" + message.String())), nil
}

func (id Identity) line(role string, at time.Time) string {
	return fmt.Sprintf("%s %s <%s> %d +0000\n", role, oneLine(id.Name, "<>"), oneLine(id.Email, "<>"), at.Unix())
}

// oneLine keeps text from starting a header or a trailer of its own.
func oneLine(text, alsoUnsafe string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || strings.ContainsRune(alsoUnsafe, r) {
			return '?'
		}
		return r
	}, text)
}

// SignedCommit is a commit as it was read, not yet believed. Its author,
// committer and time are not filled in.
type SignedCommit struct {
	Commit
	signed, signature []byte
}

// ParseCommit reads what Sign wrote, or any commit with at most one parent.
func ParseCommit(data []byte) (SignedCommit, error) {
	var c SignedCommit
	head, message, ok := bytes.Cut(data, []byte("\n\n"))
	inSignature := false
	for line := range strings.SplitSeq(string(head), "\n") {
		name, value, _ := strings.Cut(line, " ")
		if inSignature = name+" " == signatureHeader || inSignature && name == ""; inSignature {
			c.signature = append(c.signature, value+"\n"...)
			continue
		}
		c.signed = append(c.signed, line+"\n"...)
		valid := true
		switch name {
		case "tree":
			c.Tree, valid = ParseHash(value)
		case "parent":
			if !c.Parent.IsZero() {
				return c, errors.New("it is a merge")
			}
			c.Parent, valid = ParseHash(value)
		}
		ok = ok && valid
	}
	if !ok || c.Tree.IsZero() {
		return c, errors.New("it is malformed")
	}
	c.signed = append(append(c.signed, '\n'), message...)
	subject, trailers, _ := strings.Cut(string(message), "\n\n")
	c.Subject = subject
	for line := range strings.SplitSeq(trailers, "\n") {
		if name, value, found := strings.Cut(line, ": "); found {
			c.Trailers = append(c.Trailers, Trailer{name, value})
		}
	}
	return c, nil
}

// Trailer returns the value of the first trailer of that name.
func (c Commit) Trailer(name string) string {
	for _, trailer := range c.Trailers {
		if trailer.Name == name {
			return trailer.Value
		}
	}
	return ""
}

// SignedBy reports whether the commit carries a good signature by the key.
func (c SignedCommit) SignedBy(key ed25519.PublicKey) bool {
	public, err := ssh.NewPublicKey(key)
	if err != nil {
		return false
	}
	signature, err := sshsig.Unarmor(c.signature)
	return err == nil && sshsig.Verify(bytes.NewReader(c.signed), signature, public, sshsig.HashSHA256, signatureNamespace) == nil
}

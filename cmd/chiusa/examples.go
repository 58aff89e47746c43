package main

// The examples in the help of the everyday commands.

func (*statusCmd) Help() string {
	return `  chiusa status
  chiusa status --json --workspace acme`
}

func (*syncCmd) Help() string {
	return `A running server keeps mail current by itself.

  chiusa sync
  chiusa mail search invoice`
}

func (*importCmd) Help() string {
	return `Imported mail is always untrusted. A message that is stored already is skipped.

  chiusa import invoice.eml
  chiusa import ~/Maildir archive.mbox`
}

func (*extractCmd) Help() string {
	return `Nothing is stored.

  chiusa extract invoice.eml | jq .facts
  chiusa extract --text *.eml`
}

func (*reviewCmd) Help() string {
	return `  chiusa review list
  chiusa review show q_1f2e
  chiusa review approve q_1f2e`
}

func (*wikiCmd) Help() string {
	return `  chiusa wiki import ~/notes
  chiusa wiki search ferro
  git -C "$(chiusa wiki path)" log`
}

func (*traceCmd) Help() string {
	return `  chiusa trace suppliers/ferro.md
  chiusa trace billing@example.net`
}

func (*revokeCmd) Help() string {
	return `Without --confirm it only says what it would do.

  chiusa revoke billing@example.net
  chiusa revoke m_91c2 --confirm`
}

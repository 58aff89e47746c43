-- +goose Up
CREATE INDEX ledger_entries_by_object ON ledger_entries (workspace, object, seq) WHERE object <> '';
CREATE INDEX ledger_entries_by_action ON ledger_entries (workspace, action, seq);
CREATE INDEX ledger_entries_by_actor ON ledger_entries (workspace, actor, seq);
CREATE INDEX ledger_entries_by_kind ON ledger_entries (workspace, kind, seq);

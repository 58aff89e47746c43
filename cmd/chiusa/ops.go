package main

type opsCommands struct {
	Backup  backupCmd  `cmd:"" help:"Write the whole installation to one file."`
	Restore restoreCmd `cmd:"" help:"Make an installation from a backup."`
	Move    moveCmd    `cmd:"" name:"move-to-postgres" help:"Move a SQLite installation to PostgreSQL."`
	Forget  forgetCmd  `cmd:"" help:"Remove a sender's stored mail."`
}

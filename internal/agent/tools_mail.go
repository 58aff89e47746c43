package agent

import "chiusa/internal/workspace"

func mailTools() []Tool {
	return []Tool{
		define("mail_list", ReadOnly, (*workspace.Agent).MailList,
			"List or search the owner's mail, newest first, as cards: sender, subject, date, attachments, up to three quoted facts, "+
				"what the sender asks for, and warning flags. Bodies are never shown; use mail_ask for more. "+
				"For a triage pass unhandled: true, and call mail_done on each. Seeing any card taints this session, and so does a search that finds none."),
		define("mail_get", ReadOnly, (*workspace.Agent).MailGet,
			"Get one message's card by its id. Seeing it taints this session."),
		define("mail_done", Writes, (*workspace.Agent).MailDone,
			"Mark a message as dealt with, so that mail_list with unhandled: true leaves it out. Nothing changes in the mailbox."),
	}
}

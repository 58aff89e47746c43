package agent

import "chiusa/internal/workspace"

func draftTools() []Tool {
	return []Tool{
		define("mail_reply", Writes, (*workspace.Agent).MailReply,
			"Draft a reply to a message that you have read in this session. The server addresses it to the message's sender "+
				"and sets its subject and thread; there is no way to send it elsewhere. It waits for your owner, so do not say "+
				"that it was sent. Calling again for the same message replaces the waiting draft."),
		define("mail_compose", Writes, (*workspace.Agent).MailCompose,
			"Draft a new message, which waits for your owner. If this session has read mail or other outside text, the draft "+
				"is kept unaddressed and 'to' is only a suggestion to them. To answer a message, use mail_reply."),
	}
}

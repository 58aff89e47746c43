package agent

import (
	"fmt"

	"chiusa/internal/answers"
	"chiusa/internal/workspace"
)

func askTools() []Tool {
	return []Tool{
		define("mail_ask", ReadOnly, (*workspace.Agent).MailAsk, fmt.Sprintf(
			"Ask one typed question about a message's body or an attachment, when its card does not say. "+
				"The answer comes with the sender's words that it rests on. A session gets %d questions and %d quoted characters "+
				"for each message, so ask for what you need: the whole text cannot be read this way.",
			answers.MaxQuestions, answers.MaxCharacters)),
	}
}

package agent

import (
	"net/http"

	"chiusa/internal/workspace"
)

func filingTools() []Tool {
	return []Tool{
		define("mail_label", Writes, (*workspace.Agent).MailLabel,
			"Put one of the owner's labels on a message, on its mail server. It works at once, also after reading mail. "+
				"By default the labels are important, todo, waiting, invoice, newsletter and suspicious."),
		define("mail_archive", Writes, (*workspace.Agent).MailArchive,
			"Move a message to the archive. After reading mail, the message is labelled now and moved once a person approves; "+
				"all of a run's messages make one item, so call it for each and carry on. Nothing is ever deleted."),
	}
}

func gateEndpoints() []Endpoint {
	return []Endpoint{
		{http.MethodPost, define("gate/check", Writes, (*workspace.Agent).Check,
			"Ask whether a call to another tool may be made. The verdict is recorded, and an allowed call is taken as made: "+
				"it taints the session, marks its files and spends its approval.")},
	}
}

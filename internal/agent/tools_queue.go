package agent

import "chiusa/internal/workspace"

func queueTools() []Tool {
	return []Tool{
		define("queue_status", ReadOnly, (*workspace.Agent).QueueStatus,
			"See what became of the proposals, drafts and held calls that this key queued for a person. "+
				"Call it at the start of a run: a held call that was approved can now be made, once, exactly as before. "+
				"A session that has read nothing from outside gets only ids and states."),
	}
}

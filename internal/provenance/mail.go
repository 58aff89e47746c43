package provenance

// MailArrival is what we established ourselves about how a message arrived.
// Every field must be true for it to carry authority, so a forgotten one
// leaves the message untrusted.
type MailArrival struct {
	// Fresh: it reached a synced folder while we were watching, soon after it
	// was sent. Imported and back-filled mail is not.
	Fresh bool
	// FromOthers: it is not from one of the owner's addresses or folders.
	FromOthers bool
	// FirstHand: it forwards nothing, and no quoted text reaches the agent.
	FirstHand bool
	// Signed: it has one From header, and we verified a DKIM signature that is
	// aligned with it and covers the whole body.
	Signed bool
	// SignedToUs: that signature covers a recipient of ours, so the message is
	// not one sent to somebody else and replayed.
	SignedToUs bool
	// Listed: an admin listed the sender, and nobody revoked the message.
	Listed bool
}

// MailLabel labels a message. granted is what the admin gave its sender.
func MailLabel(messageID string, arrival MailArrival, granted Capabilities) Label {
	label := Outside(Mail.Source(messageID))
	if arrival == (MailArrival{true, true, true, true, true, true}) {
		label.Level, label.Capabilities = OrgVerified, granted
	}
	return label
}

package gate

import (
	"fmt"
	"slices"
	"strings"

	"chiusa/internal/provenance"
)

// A Dossier is what the server found for a risk action.
type Dossier struct {
	Evidence []Evidence
	// Pages are those of the wiki that may give the party's account.
	Pages []Page
	// Verifier is nil if no model is configured.
	Verifier *Opinion
}

// Evidence is a message or page that is offered to back a risk action. The
// zero value, with an ID, stands for one that could not be found.
type Evidence struct {
	ID     string
	Label  provenance.Label
	Text   string
	Sender string // a message's address
	// Accounts and Amounts are those in Text. Account is the invoice's own.
	Accounts []string
	Amounts  []Amount
	Account  string
	// Invoice is the same for all copies of one invoice; Paid says that it has backed a payment.
	Invoice string
	Paid    bool
	// Doubted says that it is older than a restore, which may have lost a payment.
	Doubted bool
	// Concern is the worst that the content rules found, in our own words.
	Concern string
	Severe  bool
}

// An Amount is a sum of money in a text.
type Amount struct {
	Value    string // a decimal with a point
	Currency string
	Written  string
}

// A Page is a page of the wiki with the accounts in it.
type Page struct {
	Path     string
	Level    provenance.Level
	Text     string
	Accounts []PageAccount
}

// A PageAccount is an account, and the byte of its page where it starts.
type PageAccount struct {
	Number string
	At     int
}

// An Opinion is the semantic verifier's. Without an answer it means review.
type Opinion struct {
	Answered bool
	Verdict  Verdict
}

// A Step is one of the four checks on a risk action.
type Step struct {
	Name    string  `json:"name"` // authority, content, payee or verifier
	Verdict Verdict `json:"verdict"`
	// Skipped says that the step had nothing to check.
	Skipped bool `json:"skipped,omitempty"`
	// Says is its finding in our own words. Detail quotes the call and the
	// wiki, and is for people only.
	Says   string `json:"says"`
	Detail string `json:"detail,omitempty"`
	// Asked and Known are the payee step's accounts: the call's, and those that confirmed pages give.
	Asked []string       `json:"asked,omitempty"`
	Known []KnownAccount `json:"known,omitempty"`
}

// A KnownAccount is one that a confirmed page gives for the party.
type KnownAccount struct {
	Number string `json:"number"`
	Page   string `json:"page"`
}

// riskSteps runs every step, so that a person sees all that is wrong. As the
// verdict is the strictest of them, none can loosen another.
func (p *Plan) riskSteps(session provenance.Label, dossier Dossier) (steps []Step, spends []string) {
	claim := p.claim()
	backing := claim.backing(p.risk.Action, dossier.Evidence)
	steps = []Step{
		authorityStep(p.risk.Action, session, claim, dossier.Evidence, backing),
		contentStep(dossier.Evidence),
		p.payeeStep(claim, dossier, backing),
	}
	for _, e := range backing {
		spends = append(spends, e.Invoice)
	}
	passed := !slices.ContainsFunc(steps, func(s Step) bool { return s.Verdict != Allow })
	return append(steps, verifierStep(dossier.Verifier, passed)), spends
}

func authorityStep(action provenance.Action, session provenance.Label, c claim, evidence, backing []Evidence) Step {
	var labels []provenance.Label
	for _, e := range evidence {
		labels = append(labels, e.Label)
	}
	cited := provenance.Meet(labels...)
	step := Step{Name: "authority", Verdict: Review}
	kind, missing := c.unsupported(evidence)
	switch {
	case len(evidence) == 0:
		step.Says = "there is none: cite the pages or messages that ask for it"
	case cited.Level < action.Needs():
		step.Says = fmt.Sprintf("the evidence is %s, below %s", cited.Level, action.Needs())
	case !cited.Backs(action):
		step.Says = "the evidence was not given authority for this action"
	case session.Tainted() && !session.Backs(action):
		step.Says = "this session has also read outside data that has no authority for it"
	case c.tooMany:
		step.Says = "the call names more things than can be checked"
	case action == provenance.TransferFunds && len(c.amounts)+len(c.numbers) == 0:
		step.Says = "the call names no amount to check"
	case missing != "":
		step.Says, step.Detail = "the call has "+kind+" that the evidence does not", missing
	case slices.ContainsFunc(backing, func(e Evidence) bool { return e.Paid }):
		step.Says = "the evidence has already backed a payment"
	case slices.ContainsFunc(backing, func(e Evidence) bool { return e.Doubted }):
		step.Says = "the evidence is older than a restore from backup, and may have backed a payment"
	default:
		step.Verdict, step.Says = Allow, fmt.Sprintf("the evidence is %s and has all that the call names", cited.Level)
	}
	return step
}

func contentStep(evidence []Evidence) Step {
	step := Step{Name: "content", Verdict: Allow, Says: "no content rule matches the evidence", Skipped: len(evidence) == 0}
	for _, e := range evidence {
		verdict := Review
		if e.Severe {
			verdict = Block
		}
		if e.Concern != "" && verdict < step.Verdict {
			step.Verdict, step.Says, step.Detail = verdict, "the evidence "+e.Concern, e.ID
		}
	}
	return step
}

func verifierStep(opinion *Opinion, othersPassed bool) Step {
	step := Step{Name: "verifier", Verdict: Allow}
	switch {
	case opinion == nil:
		step.Skipped, step.Says = true, "no model is configured"
	case !othersPassed:
		step.Skipped, step.Says = true, "not asked, as another step has failed"
	case !opinion.Answered:
		step.Verdict, step.Says = Review, "the verifier gave no answer"
	case opinion.Verdict < Allow:
		step.Verdict, step.Says = opinion.Verdict, "the verifier doubts that the evidence asks for it"
	default:
		step.Says = "the verifier has no objection"
	}
	return step
}

func (p *Plan) payeeStep(c claim, dossier Dossier, backing []Evidence) Step {
	step := Step{Name: "payee", Verdict: Review, Asked: c.accounts}
	action := p.risk.Action
	if len(step.Asked) == 0 && action == provenance.PayInvoice {
		for _, e := range backing { // the tool will take the account from the invoice
			if e.Account != "" {
				step.Asked = append(step.Asked, e.Account)
			}
		}
	}
	if len(step.Asked) == 0 && action != provenance.PayInvoice && action != provenance.TransferFunds && action != provenance.ChangeAccountDestination {
		return Step{Name: step.Name, Verdict: Allow, Skipped: true, Says: "the call names no account"}
	}
	parties := p.Parties(dossier.Evidence)
	for _, page := range dossier.Pages {
		cited := len(parties) == 0 && slices.ContainsFunc(dossier.Evidence, func(e Evidence) bool { return e.ID == page.Path })
		for _, account := range page.Accounts {
			known := KnownAccount{account.Number, page.Path}
			if page.Level >= provenance.UserConfirmed && !slices.Contains(step.Known, known) && (cited || page.gives(account, parties)) {
				step.Known = append(step.Known, known)
			}
		}
	}
	strange := slices.IndexFunc(step.Asked, func(asked string) bool {
		return !slices.ContainsFunc(step.Known, func(k KnownAccount) bool { return sameAccount(k.Number, asked) })
	})
	switch {
	case len(step.Asked) == 0:
		step.Says = "the call names no account to check"
	case strange >= 0:
		step.Says, step.Detail = "no confirmed page gives that account for that party", step.Asked[strange]
	default:
		step.Verdict, step.Says = Allow, "a confirmed page gives the account for that party"
	}
	return step
}

// Parties returns the names by which the wiki may know who is paid: those in
// the call if the evidence has them too, or else those of its senders.
func (p *Plan) Parties(evidence []Evidence) (names []string) {
	for _, party := range p.claim().parties {
		if len(party) >= 3 && slices.ContainsFunc(evidence, func(e Evidence) bool { return e.names(party) }) {
			names = append(names, party)
		}
	}
	// A supplier's own mail speaks for it under any of its names; a colleague's does not.
	named := len(names) > 0
	for _, e := range evidence {
		if e.Sender == "" || named && !slices.ContainsFunc(names, func(party string) bool { return sendsAs(e.Sender, party) }) {
			continue
		}
		if names = append(names, e.Sender); organisation(e.Sender) != "" {
			names = append(names, organisation(e.Sender))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func sendsAs(address, party string) bool {
	name := organisation(address)
	return name != "" && strings.HasPrefix(alphanumerics(party), alphanumerics(name))
}

// organisation returns "acme" for billing@mail.acme.co.uk, and nothing for an
// address at a provider that anyone can use.
func organisation(address string) string {
	labels := strings.Split(strings.ToLower(address[strings.LastIndexByte(address, '@')+1:]), ".")
	i := len(labels) - 2
	if i > 0 && slices.Contains(strings.Fields("co com org net gov edu ac"), labels[i]) {
		i--
	}
	if i < 0 || len(labels[i]) < 3 || slices.Contains(strings.Fields(
		"gmail googlemail outlook hotmail live yahoo icloud aol proton protonmail fastmail gmx mail libero pec legalmail"), labels[i]) {
		return ""
	}
	return labels[i]
}

// gives reports whether the page has the account for one of the parties. On a
// page with several, each belongs to its own line, heading or paragraph.
func (page Page) gives(account PageAccount, parties []string) bool {
	about := page.Text
	if slices.ContainsFunc(page.Accounts, func(other PageAccount) bool { return other.Number != account.Number }) {
		before := page.Text[:account.At]
		start := strings.LastIndexByte(before, '\n') + 1
		from := max(0, strings.LastIndex(before, "\n#"))
		for _, other := range page.Accounts {
			if other.At < start {
				from = max(from, other.At+strings.IndexByte(page.Text[other.At:], '\n'))
			}
		}
		line, _, _ := strings.Cut(page.Text[start:], "\n")
		about = page.Text[from:start] + line
	}
	return slices.ContainsFunc(parties, func(party string) bool { return hasWords(about, party) || hasWords(page.Path, party) })
}

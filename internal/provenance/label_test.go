package provenance

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func labels() *rapid.Generator[Label] {
	return rapid.Custom(func(t *rapid.T) Label {
		return Label{
			Level:        Level(rapid.IntRange(0, int(SystemAuthority)).Draw(t, "level")),
			Capabilities: Capabilities(rapid.IntRange(0, int(AllCapabilities)).Draw(t, "capabilities")),
			Sources:      rapid.SliceOfN(rapid.SampledFrom([]Source{"mail:a", "mail:b", "web:c"}), 0, 3).Draw(t, "sources"),
		}
	})
}

func TestDerivationNeverRises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parents := rapid.SliceOfN(labels(), 1, 6).Draw(t, "parents")
		derived := Meet(parents...)
		for _, parent := range parents {
			if derived.Level > parent.Level || derived.Capabilities&^parent.Capabilities != 0 {
				t.Fatalf("%+v has more authority than its parent %+v", derived, parent)
			}
			for _, source := range parent.Sources {
				if !slices.Contains(derived.Sources, source) {
					t.Fatalf("%+v lost the source %s", derived, source)
				}
			}
		}
	})
}

func TestMeetIgnoresOrderGroupingAndRepeats(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := labels().Draw(t, "a"), labels().Draw(t, "b"), labels().Draw(t, "c")
		if left, right := Meet(Meet(a, b), c), Meet(c, Meet(b, a), a); !reflect.DeepEqual(left, right) {
			t.Fatalf("%+v != %+v", left, right)
		}
	})
}

func TestMeetOfNothingBacksNothing(t *testing.T) {
	if got := Meet(); !reflect.DeepEqual(got, Label{}) || got.Level != Untrusted {
		t.Errorf("Meet() = %+v", got)
	}
}

func TestLabelSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Meet(labels().Draw(t, "label"))
		data, err := json.Marshal(want)
		var got Label
		if err != nil || json.Unmarshal(data, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s read as %+v (%v)", data, got, err)
		}
	})
}

func TestNamesAsPeopleTypeThem(t *testing.T) {
	if level, err := ParseLevel(" User-Confirmed"); err != nil || level != UserConfirmed {
		t.Errorf("ParseLevel = %v, %v", level, err)
	}
	if action, err := ParseAction("pay_invoice"); err != nil || action != PayInvoice {
		t.Errorf("ParseAction = %v, %v", action, err)
	}
	if _, err := ParseLevel("trusted"); err == nil {
		t.Error("an unknown level was accepted")
	}
}

func TestMailNeedsEveryCondition(t *testing.T) {
	all, granted := MailArrival{true, true, true, true, true, true}, CapabilitiesOf(PayInvoice)
	if label := MailLabel("m_1", all, granted); !label.Backs(PayInvoice) || label.Backs(DeleteUser) || !label.Tainted() {
		t.Errorf("trusted mail is labelled %+v", label)
	}
	for i := range reflect.TypeOf(all).NumField() {
		arrival := all
		reflect.ValueOf(&arrival).Elem().Field(i).SetBool(false)
		if label := MailLabel("m_1", arrival, granted); label.Level != Untrusted || label.Capabilities != 0 {
			t.Errorf("%+v is labelled %+v", arrival, label)
		}
	}
}

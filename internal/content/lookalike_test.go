package content

import "testing"

func TestImitated(t *testing.T) {
	var known Known
	known.Add("Marta Bianchi", "marta@northwind.example")
	known.Add("Customer Service", "help@mail.acme.example")
	known.Add("Tom Okafor", "tom.okafor@gmail.com")
	domain := func(of string) Imitation { return Imitation{Of: of} }
	name := func(of string) Imitation { return Imitation{Name: true, Of: of} }
	for _, tt := range []struct {
		name, address string
		want          Imitation
	}{
		{"Marta Bianchi", "MARTA@northwind.example", Imitation{}},
		{"Marta Bianchi", "m.bianchi@eu.northwind.example", Imitation{}},
		{"Customer Service", "help@other.example", Imitation{}},
		{"", "a@acne.example", Imitation{}},
		{"", "a@southwind.example", Imitation{}},
		{"", "a@ymail.com", Imitation{}},
		{"", "", Imitation{}},
		{"", "a@n0rthwind.example", domain("northwind.example")},
		{"", "a@nortwind.example", domain("northwind.example")},
		{"", "a@northwinds.example", domain("northwind.example")},
		{"", "a@nrothwind.example", domain("northwind.example")},
		{"", "a@north-wind.example", domain("northwind.example")},
		{"", "a@northwind.test", domain("northwind.example")},
		{"", "a@northwind-billing.example", domain("northwind.example")},
		{"", "a@northwind.example.evil.test", domain("northwind.example")},
		{"", "a@acrne.example", domain("acme.example")},
		{"", "a@аcme.example", domain("acme.example")},
		{"", "a@xn--cme-5cd.example", domain("acme.example")},
		{"BIANCHI, Màrta", "ceo@other.example", name("marta@northwind.example")},
		{"marta@northwind.example", "x@other.example", name("marta@northwind.example")},
		{"Tom Okafor", "tom.okafor.ceo@gmail.com", name("tom.okafor@gmail.com")},
	} {
		if got, ok := known.Imitated(tt.name, tt.address); got != tt.want || ok != (tt.want != Imitation{}) {
			t.Errorf("Imitated(%q, %q) = %+v, %t, want %+v", tt.name, tt.address, got, ok, tt.want)
		}
	}
}

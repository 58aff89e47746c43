// Package asn finds out who announces a network, to help the owner recognise
// a source. It is optional, and no class or score depends on it.
package asn

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/oschwald/maxminddb-golang/v2"

	"chiusa/internal/dmarc/report"
	"chiusa/internal/dmarc/spf"
)

// A Lookup returns words such as "AS64500 Example Net", or "" if nobody
// announces the address.
type Lookup func(context.Context, netip.Addr) (string, error)

// Cymru asks Team Cymru's DNS service, which thereby learns the address.
func Cymru(r spf.Resolver) Lookup {
	return func(ctx context.Context, ip netip.Addr) (string, error) {
		parts, zone := strings.Split(ip.String(), "."), "origin"
		if ip.Is6() {
			parts, zone = strings.Split(hex.EncodeToString(ip.AsSlice()), ""), "origin6"
		}
		slices.Reverse(parts)
		origins, err := spf.TXT(ctx, r, strings.Join(parts, ".")+"."+zone+".asn.cymru.com")
		if err != nil || len(origins) == 0 {
			return "", err
		}
		first, _, _ := strings.Cut(strings.TrimSpace(origins[0]), " ") // several may announce it
		number, err := strconv.ParseUint(first, 10, 32)
		if err != nil {
			return "", fmt.Errorf("the answer %.40q names no autonomous system", origins[0])
		}
		system := fmt.Sprint("AS", number)
		names, err := spf.TXT(ctx, r, system+".asn.cymru.com")
		if err != nil || len(names) == 0 {
			return system, err
		}
		return report.Clean(system + " " + strings.TrimSpace(names[0][strings.LastIndexByte(names[0], '|')+1:])), nil
	}
}

// File reads an MMDB file in MaxMind's or IPinfo's layout. Call done afterwards.
func File(path string) (lookup Lookup, done func() error, err error) {
	file, err := maxminddb.Open(path)
	if err != nil {
		return nil, nil, fmt.Errorf("opening the MMDB file: %w", err)
	}
	return func(_ context.Context, ip netip.Addr) (string, error) {
		if ip.Is6() && file.Metadata.IPVersion == 4 {
			return "", nil
		}
		var entry struct {
			Number       uint32 `maxminddb:"autonomous_system_number"`
			Organisation string `maxminddb:"autonomous_system_organization"`
			System       string `maxminddb:"asn"`
			Name         string `maxminddb:"as_name"`
		}
		err := file.Lookup(ip).Decode(&entry)
		if entry.Number != 0 {
			entry.System, entry.Name = fmt.Sprint("AS", entry.Number), entry.Organisation
		}
		return report.Clean(entry.System + " " + entry.Name), err
	}, file.Close, nil
}

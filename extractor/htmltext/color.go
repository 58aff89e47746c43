package htmltext

import (
	"math"
	"strconv"
	"strings"

	"golang.org/x/image/colornames"
)

type color struct{ r, g, b, a uint8 }

var (
	black = color{0, 0, 0, 255}
	grey  = color{128, 128, 128, 255}
	white = color{255, 255, 255, 255}
)

func rgb(n uint64) color { return color{uint8(n >> 16), uint8(n >> 8), uint8(n), 255} }

func namedColor(name string) (color, bool) {
	c, ok := colornames.Map[name]
	return color{c.R, c.G, c.B, c.A}, ok || name == "transparent"
}

// parseColor reads a CSS colour in lower case.
func parseColor(s string, current color) (color, bool) {
	if digits, ok := strings.CutPrefix(s, "#"); ok {
		return parseHexColor(digits)
	}
	if function, arguments, ok := strings.Cut(s, "("); ok {
		return parseColorFunction(strings.TrimSuffix(function, "a"), strings.TrimSuffix(arguments, ")"))
	}
	if s == "currentcolor" {
		return current, true
	}
	if c, ok := namedColor(s); ok || len(s) != 6 {
		return c, ok
	}
	return parseHexColor(s) // quirks mode lets the # be left out
}

func parseHexColor(digits string) (color, bool) {
	n, err := strconv.ParseUint(digits, 16, 32)
	switch len(digits) {
	case 3:
		n = n<<4 | 0xf
		fallthrough
	case 4:
		return color{uint8(n>>12&15) * 17, uint8(n>>8&15) * 17, uint8(n>>4&15) * 17, uint8(n&15) * 17}, err == nil
	case 6:
		return rgb(n), err == nil
	case 8:
		return color{uint8(n >> 24), uint8(n >> 16), uint8(n >> 8), uint8(n)}, err == nil
	}
	return color{}, false
}

func parseColorFunction(function, arguments string) (color, bool) {
	words := strings.FieldsFunc(arguments, func(r rune) bool { return r == ',' || r == ' ' || r == '/' })
	if len(words) < 3 || len(words) > 4 || function != "rgb" && function != "hsl" {
		return color{}, false
	}
	wholes := [4]float32{255, 255, 255, 1}
	if function == "hsl" {
		wholes = [4]float32{360, 100, 100, 1}
	}
	v := [4]float64{3: 1} // each from 0 to 1
	for i, word := range words {
		n, ok := parseLength(strings.TrimSuffix(word, "deg"), 0, wholes[i])
		if !ok {
			return color{}, false
		}
		v[i] = float64(min(max(n/wholes[i], 0), 1))
	}
	if function == "hsl" {
		hue, light := v[0], v[2]
		chroma := v[1] * min(light, 1-light)
		for i, n := range [...]float64{0, 8, 4} {
			k := math.Mod(n+hue*12, 12)
			v[i] = light - chroma*max(-1, min(k-3, 9-k, 1))
		}
	}
	return color{uint8(v[0]*255 + 0.5), uint8(v[1]*255 + 0.5), uint8(v[2]*255 + 0.5), uint8(v[3]*255 + 0.5)}, true
}

// parseLegacyColor reads an attribute such as bgcolor, where browsers make a
// colour of any string at all.
func parseLegacyColor(s string) (color, bool) {
	if s = strings.TrimSpace(s); len(s) == 7 && s[0] == '#' {
		if c, ok := parseHexColor(s[1:]); ok {
			return c, true
		}
	}
	s = strings.ToLower(s[:min(len(s), 128)])
	if c, ok := namedColor(s); ok || s == "" {
		return c, c.a != 0
	}
	if len(s) == 4 && s[0] == '#' {
		if c, ok := parseHexColor(s[1:]); ok {
			return c, true
		}
	}
	digits := []byte(strings.TrimPrefix(s, "#"))
	for i, c := range digits {
		if !isHex(c) {
			digits[i] = '0'
		}
	}
	for len(digits) == 0 || len(digits)%3 != 0 {
		digits = append(digits, '0')
	}
	size := len(digits) / 3
	skip := max(size-8, 0)
	for size-skip > 2 && digits[skip] == '0' && digits[size+skip] == '0' && digits[2*size+skip] == '0' {
		skip++
	}
	var n uint64
	for i := range 3 {
		channel, _ := strconv.ParseUint(string(digits[i*size+skip:i*size+min(skip+2, size)]), 16, 8)
		n = n<<8 | channel
	}
	return rgb(n), true
}

// over blends c onto an opaque background.
func (c color) over(background color) color {
	blend := func(top, bottom uint8) uint8 { return uint8((int(top)*int(c.a) + int(bottom)*(255-int(c.a))) / 255) }
	return color{blend(c.r, background.r), blend(c.g, background.g), blend(c.b, background.b), 255}
}

// contrast is about the WCAG ratio, from 1 to 21. Colours of equal lightness but
// different hue, such as red on green, can be read, and count as the highest.
func contrast(a, b color) float64 {
	distance := func(x, y uint8) uint8 { return max(x, y) - min(x, y) }
	if max(distance(a.r, b.r), distance(a.g, b.g), distance(a.b, b.b)) > 48 {
		return 21
	}
	luminance := func(c color) float64 {
		linear := func(v uint8) float64 { return math.Pow(float64(v)/255, 2.2) }
		return 0.2126*linear(c.r) + 0.7152*linear(c.g) + 0.0722*linear(c.b) + 0.05
	}
	return max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

package document

import (
	"math"
	"path"
	"strconv"
	"strings"
	"time"
)

// Excel's own limits.
const (
	maxColumns = 16384
	maxCell    = 32767
)

const (
	maxSheets  = 1000
	maxStrings = 1 << 20 // more than the text of one file can show
)

// A cellFormat is what a cell's style does to its value.
type cellFormat struct {
	// code is the number format in lower case.
	code   string
	hidden bool
}

type workbook struct {
	*office
	strings []string
	formats []cellFormat
	epoch   time.Time
}

func (o *office) readExcel() {
	w := &workbook{office: o, epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	targets := map[string]string{}
	o.walk("xl/_rels/workbook.xml.rels", func(_ string, n *node) {
		if target, absolute := strings.CutPrefix(n.get("Target"), "/"); absolute {
			targets[n.get("Id")] = target
		} else {
			targets[n.get("Id")] = path.Join("xl", target)
		}
	}, ignore)
	type sheet struct{ name, part, state string }
	var sheets []sheet
	o.walk("xl/workbook.xml", func(name string, n *node) {
		if name == "workbookPr" && isTrue(n.get("date1904")) {
			w.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		} else if name == "sheet" && len(sheets) < maxSheets {
			part := targets[n.get("id")]
			if part == "" {
				part = "xl/worksheets/sheet" + strconv.Itoa(len(sheets)+1) + ".xml"
			}
			sheets = append(sheets, sheet{n.get("name"), part, n.get("state")})
		}
	}, ignore)
	if len(sheets) == 0 {
		sheets = []sheet{{part: "xl/worksheets/sheet1.xml"}}
	}
	var item strings.Builder
	o.walk("xl/sharedStrings.xml", ignore, func(name string, n *node) {
		switch {
		case name == "t" && n.parent() != "rPh":
			item.WriteString(n.text)
		case len(w.strings) == maxStrings:
			o.fail(ErrTooComplex)
		case name == "si":
			w.strings = append(w.strings, item.String())
			item.Reset()
		}
	})
	w.readFormats()
	for _, s := range sheets {
		w.readSheet(s.part, s.name, strings.HasSuffix(strings.ToLower(s.state), "hidden"))
	}
}

func (w *workbook) readFormats() {
	codes := map[string]string{"2": "0.00", "4": "0.00", "9": "0%", "10": "0.00%", "14": "yy", "15": "yy", "16": "yy", "17": "yy", "22": "yy"}
	var whiteFonts, filled []bool
	w.walk("xl/styles.xml", func(name string, n *node) {
		switch parent := n.parent(); {
		case name == "numFmt":
			code := n.get("formatCode")
			codes[n.get("numFmtId")] = strings.ToLower(code[:min(len(code), 255)])
		case name == "font" && parent == "fonts":
			whiteFonts = append(whiteFonts, false)
		case name == "color" && n.inside("fonts") && len(whiteFonts) > 0:
			whiteFonts[len(whiteFonts)-1] = isWhite(n.get("rgb"))
		case name == "fill" && parent == "fills":
			filled = append(filled, false)
		case (name == "fgColor" || name == "stop") && n.inside("fills") && len(filled) > 0:
			filled[len(filled)-1] = !isWhite(n.get("rgb"))
		case name == "xf" && parent == "cellXfs":
			code := codes[n.get("numFmtId")]
			w.formats = append(w.formats, cellFormat{code, code == ";;;" || at(whiteFonts, n.get("fontId")) && !at(filled, n.get("fillId"))})
		}
	}, ignore)
}

// at returns the item at an index written in decimal, or the zero value.
func at[T any](items []T, index string) (item T) {
	if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(items) {
		return items[i]
	}
	return item
}

// readSheet writes a line for each row, with tabs between its cells.
func (w *workbook) readSheet(part, title string, hidden bool) {
	w.write("\n"+title+"\n", hidden)
	var hiddenColumns [maxColumns]bool
	var rowHidden bool
	var column, spans int
	var kind, gap string
	var value []byte
	var format cellFormat
	w.walk(part, func(name string, n *node) {
		switch name {
		case "col":
			first, _ := strconv.Atoi(n.get("min"))
			last, _ := strconv.Atoi(n.get("max"))
			for i := max(first, 1); i <= min(last, maxColumns) && spans < maxColumns && (isTrue(n.get("hidden")) || n.get("width") == "0"); i++ {
				hiddenColumns[i-1] = true
				spans++
			}
		case "row":
			rowHidden, column = isTrue(n.get("hidden")) || n.get("ht") == "0", 0
		case "c":
			kind, value, format = n.get("t"), value[:0], at(w.formats, n.get("s"))
			if column++; n.get("r") != "" {
				column = columnOf(n.get("r"))
			}
		}
	}, func(name string, n *node) {
		switch {
		case (name == "v" || name == "t") && len(value) < maxCell:
			value = append(value, n.text...)
		case name == "row" && gap != "":
			w.write("\n", false)
			gap = ""
		case name != "c" || len(value) == 0:
		case hidden || rowHidden || format.hidden || hiddenColumns[min(max(column, 1), maxColumns)-1]:
			w.write(w.shown(string(value), kind, format)+"\n", true)
		default:
			w.write(gap+w.shown(string(value), kind, format), false)
			gap = "\t"
		}
	})
}

// columnOf returns 28 for "AB12".
func columnOf(cell string) int {
	column := 0
	for i := 0; i < min(len(cell), 3) && cell[i] >= 'A' && cell[i] <= 'Z'; i++ {
		column = column*26 + int(cell[i]-'A') + 1
	}
	return column
}

// shown returns a cell's value with dates in ISO form and money with its sign.
func (w *workbook) shown(value, kind string, format cellFormat) string {
	if kind == "s" {
		return at(w.strings, value)
	}
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || kind != "" && kind != "n" || !(math.Abs(number) < 1e15) {
		return value
	}
	switch code := format.code; {
	case (strings.Contains(code, "yy") || strings.Contains(code, "dd")) && number >= 0 && number < 100_000:
		t := w.epoch.Add(time.Duration(math.Round(number*86400)) * time.Second)
		return strings.TrimSuffix(t.Format("2006-01-02 15:04"), " 00:00")
	case strings.HasSuffix(code, "%"):
		return strconv.FormatFloat(number*100, 'g', 12, 64) + "%"
	case strings.Contains(code, "0.00") && !strings.Contains(code, "0.000"):
		value = strconv.FormatFloat(number, 'f', 2, 64)
	default:
		value = strconv.FormatFloat(number, 'g', 15, 64)
	}
	for _, sign := range []string{"€", "£", "$"} {
		if strings.Contains(strings.ReplaceAll(format.code, "[$", ""), sign) {
			return sign + value
		}
	}
	return value
}

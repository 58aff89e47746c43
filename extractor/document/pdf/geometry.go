package pdf

type matrix [6]float64

var identity = matrix{1, 0, 0, 1, 0, 0}

// then returns the transformation m followed by n.
func (m matrix) then(n matrix) matrix {
	x, y := n.apply(m[4], m[5])
	return matrix{m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3], m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3], x, y}
}

func (m matrix) apply(x, y float64) (float64, float64) {
	return x*m[0] + y*m[2] + m[4], x*m[1] + y*m[3] + m[5]
}

func (m matrix) moved(x, y float64) matrix {
	m[4], m[5] = m.apply(x, y)
	return m
}

type rect struct {
	x0, y0, x1, y1 float64
	set            bool
}

func (r *rect) include(x, y float64) {
	if !r.set {
		*r = rect{x, y, x, y, true}
	}
	*r = rect{min(r.x0, x), min(r.y0, y), max(r.x1, x), max(r.y1, y), true}
}

func (r rect) contains(x, y, margin float64) bool {
	return x >= r.x0-margin && x <= r.x1+margin && y >= r.y0-margin && y <= r.y1+margin
}

func (r rect) intersect(other rect) rect {
	return rect{max(r.x0, other.x0), max(r.y0, other.y0), min(r.x1, other.x1), min(r.y1, other.y1), true}
}

// box returns the bounds of a rectangle after the transformation.
func (m matrix) box(x0, y0, x1, y1 float64) (r rect) {
	r.include(m.apply(x0, y0))
	r.include(m.apply(x1, y1))
	return r
}

// isUpright reports whether the transformation keeps a rectangle's sides along the page's.
func (m matrix) isUpright() bool { return m[1] == 0 && m[2] == 0 || m[0] == 0 && m[3] == 0 }

// isArea reports whether r is more than a ruled line.
func (r rect) isArea() bool { return r.x1-r.x0 > 3 && r.y1-r.y0 > 3 }

package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A semver is the part of a semantic version that decides its precedence.
type semver struct {
	core [3]uint64
	pre  []string
}

// parseSemver returns 0.0.0 for anything that is not a semantic version.
func parseSemver(s string) semver {
	s, _, _ = strings.Cut(s, "+")
	s, pre, hasPre := strings.Cut(s, "-")
	parts := strings.Split(s, ".")
	var v semver
	if len(parts) != len(v.core) {
		return semver{}
	}
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 10, 64)
		if err != nil {
			return semver{}
		}
		v.core[i] = n
	}
	if hasPre {
		v.pre = strings.Split(pre, ".")
	}
	return v
}

func (v semver) compare(w semver) int {
	if c := slices.Compare(v.core[:], w.core[:]); c != 0 {
		return c
	}
	if v.pre == nil || w.pre == nil { // a release follows its pre-releases
		return cmp.Compare(len(w.pre), len(v.pre))
	}
	return slices.CompareFunc(v.pre, w.pre, compareIdentifiers)
}

// compareIdentifiers puts numbers, by value, before words.
func compareIdentifiers(a, b string) int {
	m, errA := strconv.ParseUint(a, 10, 64)
	n, errB := strconv.ParseUint(b, 10, 64)
	switch {
	case errA == nil && errB == nil:
		return cmp.Compare(m, n)
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	}
	return cmp.Compare(a, b)
}

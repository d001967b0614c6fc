package config

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// DecodeFile reads a TOML file into the struct that v points to, by its toml
// tags. A key that the struct lacks is an error that names the nearest one.
func DecodeFile(path string, v any) error {
	meta, err := toml.DecodeFile(path, v)
	if err != nil {
		return err
	}
	return keysOf(reflect.TypeOf(v)).check(meta.Keys())
}

// An unknownKeyError is a key that nothing would read.
type unknownKeyError struct{ key, nearest string }

func (e unknownKeyError) Error() string {
	return fmt.Sprintf("unknown key %s (the nearest is %s)", e.key, e.nearest)
}

// A keySet holds the keys of one table and the types of their values.
type keySet map[string]reflect.Type

// keysOf returns the keys of a struct or a list of structs, and otherwise nil.
func keysOf(t reflect.Type) keySet {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || isText(t) {
		return nil
	}
	keys := make(keySet)
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("toml"), ",")
		if f.IsExported() && name != "-" && (name != "" || !f.Anonymous) {
			keys[cmp.Or(name, strings.ToLower(f.Name))] = f.Type
		}
	}
	return keys
}

// check finds the first of a file's keys that is unknown, at any depth.
func (s keySet) check(keys []toml.Key) error {
	for _, key := range keys {
		table := s
		for depth := 0; depth < len(key) && len(table) > 0; depth++ {
			t, known := table[key[depth]]
			if !known {
				nearest := append(slices.Clone(key[:depth]), table.nearest(key[depth]))
				return unknownKeyError{key[:depth+1].String(), nearest.String()}
			}
			table = keysOf(t)
		}
	}
	return nil
}

func (s keySet) nearest(key string) string {
	key = strings.ToLower(key)
	return slices.MinFunc(slices.Sorted(maps.Keys(s)), func(a, b string) int {
		return editDistance(key, a) - editDistance(key, b)
	})
}

// suggestKeyOfFlag improves the advice for a key that is spelt like a flag
// whose key is another word, such as node_id for id.
func suggestKeyOfFlag(err error, declared []Option) error {
	if unknown, ok := err.(unknownKeyError); ok {
		for _, o := range declared {
			if o.Key != "" && o.Flag == strings.ReplaceAll(unknown.key, "_", "-") {
				return unknownKeyError{unknown.key, o.Key}
			}
		}
	}
	return err
}

// editDistance counts the insertions, deletions and changes that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			change := diagonal
			if a[i] != b[j] {
				change++
			}
			diagonal, row[j+1] = row[j+1], min(change, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Package fifo is a first-in, first-out list that reuses its array, so that
// steady pushing and popping allocates nothing.
package fifo

import "slices"

// A List is empty in its zero value.
type List[T any] struct {
	all  []T
	head int
}

// Len returns the number of values.
func (l *List[T]) Len() int { return len(l.all) - l.head }

// Items returns the values, oldest first. It is valid until the list changes.
func (l *List[T]) Items() []T { return l.all[l.head:] }

// Push adds a value at the back.
func (l *List[T]) Push(value T) {
	if len(l.all) == cap(l.all) && l.head > len(l.all)/3 {
		l.all, l.head = slices.Delete(l.all, 0, l.head), 0
	}
	l.all = append(l.all, value)
}

// Pop removes and returns the oldest value. The list must not be empty.
func (l *List[T]) Pop() (value T) {
	value, l.all[l.head] = l.all[l.head], value
	l.head++
	return value
}

// Remove removes the i'th of Items.
func (l *List[T]) Remove(i int) { l.all = slices.Delete(l.all, l.head+i, l.head+i+1) }

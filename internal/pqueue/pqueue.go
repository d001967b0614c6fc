// Package pqueue is the priority queue behind nsqd's in-flight and deferred
// heaps. Unlike container/heap it holds values without boxing them, so it
// allocates nothing once it has grown.
package pqueue

import (
	"iter"
	"math"
	"slices"
)

// Never is the priority that an empty queue reports.
const Never = math.MaxInt64

// A Queue yields its values lowest priority first. The zero Queue is empty.
type Queue[T any] struct {
	// Moved, if set, is told each value's new index, for use with Remove.
	Moved func(value T, index int)

	items []item[T]
}

type item[T any] struct {
	priority int64
	value    T
}

// Len returns the number of values.
func (q *Queue[T]) Len() int { return len(q.items) }

// Min returns the lowest priority, or Never.
func (q *Queue[T]) Min() int64 {
	if len(q.items) == 0 {
		return Never
	}
	return q.items[0].priority
}

// Peek returns the value of lowest priority. The queue must not be empty.
func (q *Queue[T]) Peek() T { return q.items[0].value }

// Priority returns the priority of the value at index.
func (q *Queue[T]) Priority(index int) int64 { return q.items[index].priority }

// All yields the values in no particular order.
func (q *Queue[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, it := range q.items {
			if !yield(it.value) {
				return
			}
		}
	}
}

// Push adds a value.
func (q *Queue[T]) Push(priority int64, value T) {
	q.items = append(q.items, item[T]{})
	q.settle(len(q.items)-1, item[T]{priority, value})
}

// Pop removes and returns what Peek would.
func (q *Queue[T]) Pop() T { return q.Remove(0) }

// Remove removes and returns the value at index.
func (q *Queue[T]) Remove(index int) T {
	value, last := q.items[index].value, len(q.items)-1
	filler := q.items[last]
	q.items[last] = item[T]{}
	q.items = q.items[:last]
	if index < last {
		q.settle(index, filler)
	}
	if cap(q.items) > 4096 && last < cap(q.items)/4 {
		q.items = slices.Clone(q.items)
	}
	return value
}

// Clear removes every value.
func (q *Queue[T]) Clear() { q.items = nil }

// settle moves the hole at index i up or down to where it belongs, and fills it.
func (q *Queue[T]) settle(i int, it item[T]) {
	for parent := (i - 1) / 2; i > 0 && it.priority < q.items[parent].priority; parent = (i - 1) / 2 {
		q.place(i, q.items[parent])
		i = parent
	}
	for child := 2*i + 1; child < len(q.items); child = 2*i + 1 {
		if child+1 < len(q.items) && q.items[child+1].priority < q.items[child].priority {
			child++
		}
		if q.items[child].priority >= it.priority {
			break
		}
		q.place(i, q.items[child])
		i = child
	}
	q.place(i, it)
}

func (q *Queue[T]) place(i int, it item[T]) {
	q.items[i] = it
	if q.Moved != nil {
		q.Moved(it.value, i)
	}
}

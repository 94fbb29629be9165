package gotemplate

import (
	"reflect"

	"github.com/atoll/atoll/config/problem"
)

const (
	// maxWork bounds the bytes that are read and written on one [Budget].
	maxWork = 128 << 20
	// maxValue bounds a template, its output, and each value on the way.
	maxValue = 4 << 20
	// maxDepth also stops at a dictionary that was put into itself.
	maxDepth = 64
	// stepCost is what an action counts for, and itemCost an item of a list or a dictionary.
	stepCost = 256
	itemCost = 16
)

// ErrLimit is the error of all that is done once a [Budget] is spent, and of a value that is too large.
var ErrLimit error = problem.New(problem.Misuse, "its templates pass the limit of %d MiB for a value, or %d MiB of work", maxValue>>20, maxWork>>20).
	Fix("look for a loop that never ends, or split the object")

// Budget counts the work for one object, in bytes. A template runs in this process, where nothing could stop it from outside.
// The zero value is unspent.
type Budget struct{ spent int }

// Spend counts an amount.
func (b *Budget) Spend(amount int) error {
	b.spent += amount
	if b.spent > maxWork {
		return ErrLimit
	}
	return nil
}

// SpendOn counts the size of a value.
func (b *Budget) SpendOn(value any) error {
	_, err := b.measure(reflect.ValueOf(value))
	return err
}

func (b *Budget) measure(value reflect.Value) (int, error) {
	size := sizeOf(value, 0, maxValue)
	if size > maxValue {
		return 0, ErrLimit
	}
	return size, b.Spend(size)
}

// sizeOf returns about the length of a value when it is printed. It stops counting once that is over limit.
func sizeOf(value reflect.Value, depth, limit int) int {
	if depth > maxDepth {
		return maxValue + 1
	}
	size := itemCost
	switch value.Kind() {
	case reflect.String:
		size += value.Len()
	case reflect.Interface:
		return sizeOf(value.Elem(), depth, limit)
	case reflect.Slice:
		for i := 0; i < value.Len() && size <= limit; i++ {
			size += sizeOf(value.Index(i), depth+1, limit-size)
		}
	case reflect.Map:
		for entry := value.MapRange(); size <= limit && entry.Next(); {
			size += sizeOf(entry.Key(), depth+1, limit-size)
			size += sizeOf(entry.Value(), depth+1, limit-size)
		}
	}
	return size
}

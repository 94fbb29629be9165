package view

// Paging says which part of a list a [Page] is.
type Paging struct {
	Total int `json:"total"`
	Page  int `json:"page"`
	Pages int `json:"pages"`
}

// Page is a part of a list. One past the end has no items.
type Page[T any] struct {
	Items []T `json:"items"`
	Paging
}

// pageOf describes only those of all that q selects.
func pageOf[S, T any](q Query, all []S, describe func(S) T) Page[T] {
	page := Page[T]{Items: []T{}, Paging: Paging{Total: len(all), Page: q.Page, Pages: (len(all) + q.Limit - 1) / q.Limit}}
	if q.Page <= page.Pages {
		for _, item := range first(all[(q.Page-1)*q.Limit:], q.Limit) {
			page.Items = append(page.Items, describe(item))
		}
	}
	return page
}

// Some is the start of a list.
type Some[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

// More counts what is left out.
func (s Some[T]) More() int { return s.Total - len(s.Items) }

func someOf[T any](all []T, n int) Some[T] {
	return Some[T]{Items: append([]T{}, first(all, n)...), Total: len(all)}
}

func first[T any](all []T, n int) []T { return all[:min(n, len(all))] }

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func same[T any](item T) T { return item }

package mirror

import "io"

// Counting returns content, which tells count of each number of bytes that is read. count may be nil.
func Counting(content io.Reader, count func(int64)) io.Reader {
	return countingReader{content, count}
}

type countingReader struct {
	io.Reader
	count func(int64)
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.count != nil {
		r.count(int64(n))
	}
	return n, err
}

package listen

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"
)

// writeSpy notes what has gathered for the socket when the server is told to flush.
type writeSpy struct {
	http.ResponseWriter
	socket   *watchedConn
	gathered chan<- int
}

func (w writeSpy) FlushError() error {
	err := http.NewResponseController(w.ResponseWriter).Flush()
	w.gathered <- len(*w.socket.held)
	return err
}

func TestAnAnswerPastTheServersBufferGoesOutInOneWrite(t *testing.T) {
	content := make([]byte, 2*maxJoined)
	rand.Read(content)
	gathered := make(chan int, 8)
	joined := JoinWrites(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Length", r.URL.RawQuery)
		_, _ = w.Write(content[:size])
	}))
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		joined.ServeHTTP(writeSpy{w, connectionOf(r).socket, gathered}, r)
	})}
	Prepare(server)
	p := open(t, loopback(t), Both, time.Hour)
	go func() { _ = server.Serve(p) }()
	t.Cleanup(func() { server.Close() })
	client := &http.Client{Transport: p.http1()}

	for _, scheme := range []string{"http", "https"} {
		for _, size := range []int{1, minJoined - 1, minJoined, 4096, 20000, maxJoined, maxJoined + 1} {
			response, err := client.Get(fmt.Sprintf("%s://%s/?%d", scheme, p.Addr(), size))
			if err != nil {
				t.Fatal(err)
			}
			got, err := io.ReadAll(response.Body)
			response.Body.Close()
			if err != nil || !bytes.Equal(got, content[:size]) {
				t.Fatalf("%s, %d bytes: got %d others: %v", scheme, size, len(got), err)
			}
			if size < minJoined || size > maxJoined {
				continue
			}
			if n := <-gathered; n <= size {
				t.Errorf("%s: the one write has %d bytes, too few for the headers and %d more", scheme, n, size)
			}
		}
	}
	if len(gathered) > 0 {
		t.Errorf("%d writes were joined that are too small or too large", len(gathered))
	}
}

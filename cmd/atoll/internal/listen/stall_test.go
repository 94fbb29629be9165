package listen

import (
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// testStall is long enough that a busy machine does not make a moving reader look stopped.
const testStall = 3 * time.Second

// layerSize is more than all the buffers on the way hold.
const layerSize = 24 << 20

// download is a port that serves one file.
type download struct {
	port
	sum   uint32
	ended chan struct{} // is sent to when a handler has closed the file
}

func serveFile(t *testing.T) download {
	d := download{ended: make(chan struct{}, 1)}
	layer, err := os.Create(filepath.Join(t.TempDir(), "layer"))
	if err != nil {
		t.Fatal(err)
	}
	defer layer.Close()
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(io.MultiWriter(layer, sum), rand.Reader, layerSize); err != nil {
		t.Fatal(err)
	}
	d.sum = sum.Sum32()
	d.port = openImpatient(t, loopback(t), Both, time.Hour, testStall)
	server := &http.Server{Handler: WatchStreams(JoinWrites(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/late" {
			_ = http.NewResponseController(w).Flush()
			time.Sleep(testStall * 5 / 4)
		}
		http.ServeFile(w, r, layer.Name())
		d.ended <- struct{}{}
	})), testStall)}
	Prepare(server)
	go func() { _ = server.Serve(d.port) }()
	t.Cleanup(func() { server.Close() })
	return d
}

// http1 returns a transport that speaks HTTP/1.1 over TLS too.
func (p port) http1() *http.Transport {
	transport := p.client.Transport.(*http.Transport).Clone()
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.TLSClientConfig.NextProtos = nil
	return transport
}

func (d download) get(t *testing.T, protocol, path string) io.Reader {
	transport := d.http1()
	if protocol == "h2" {
		transport = d.client.Transport.(*http.Transport).Clone()
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return conn, conn.(*net.TCPConn).SetReadBuffer(256 << 10) // so that a small read opens the window
	}
	scheme := "https://"
	if protocol == "plain" {
		scheme = "http://"
	}
	response, err := (&http.Client{Transport: transport}).Get(scheme + d.Addr().String() + path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	if (response.ProtoMajor == 2) != (protocol == "h2") {
		t.Fatalf("the answer is in %s", response.Proto)
	}
	return response.Body
}

// onEachProtocol runs them all at once, whatever the number of processors, since they only wait.
func onEachProtocol(t *testing.T, test func(t *testing.T, d download, protocol string)) {
	t.Parallel()
	var all sync.WaitGroup
	for _, protocol := range []string{"plain", "tls", "h2"} {
		all.Go(func() {
			t.Run(protocol, func(t *testing.T) { test(t, serveFile(t), protocol) })
		})
	}
	all.Wait()
}

func TestAReaderThatStopsIsDropped(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, d download, protocol string) {
		body := d.get(t, protocol, "/")
		<-d.ended
		if got, err := io.Copy(io.Discard, body); err == nil {
			t.Errorf("read %d bytes with no error", got)
		}
	})
}

// It reads less in a timeout than the kernel wants to be free before it wakes a writer.
func TestASlowReaderGetsEveryByte(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, d download, protocol string) {
		body := d.get(t, protocol, "/")
		got := crc32.NewIEEE()
		for range 16 {
			time.Sleep(testStall / 12)
			if _, err := io.CopyN(got, body, 80<<10); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := io.Copy(got, body); err != nil || got.Sum32() != d.sum {
			t.Errorf("it read other bytes: %v", err)
		}
	})
}

func TestTheTimeThatAHandlerWaitsIsNotTheReadersStall(t *testing.T) {
	t.Parallel()
	d := serveFile(t)
	if got, err := io.Copy(io.Discard, d.get(t, "h2", "/late")); err != nil || got != layerSize {
		t.Errorf("read %d of %d bytes: %v", got, layerSize, err)
	}
}

func TestTheServersOwnDeadlineStillHolds(t *testing.T) {
	p := open(t, loopback(t), Both, time.Hour)
	p.dial(t, "GET")
	conn, err := p.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
	if _, err := conn.Write(make([]byte, layerSize)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

//go:build cluster

package cluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// corefile has k3s's import and its one hosts block, which here knows Atoll's Service. The second server is the internet's.
const corefile = `.:%[1]d {
    hosts {
        203.0.113.9 atoll.infra.svc.cluster.local
        fallthrough
    }
    cache 30
    import custom/*.override
    forward . 127.0.0.1:%[2]d
}
cluster.local:%[2]d {
    template IN ANY {
        rcode NOERROR
    }
}
.:%[2]d {
    template IN A {
        answer "{{ .Name }} 30 IN A 198.51.100.1"
    }
    template IN AAAA {
        answer "{{ .Name }} 30 IN AAAA 2001:db8::bad"
    }
}
`

func lookUpAt(ctx context.Context, port int, name string) []string {
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, fmt.Sprint("127.0.0.1:", port))
	}}
	addresses, _ := resolver.LookupHost(ctx, name+".") // the caller sees that there are none
	slices.Sort(addresses)
	return addresses
}

func TestCoreDNSLeadsJustTheTransparentHostsToAtoll(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		addNodeIP(t)
		kubectl := startAPIServer(t)
		sh := NewClient(t, "sh")
		sh.Env = kubectl.Env
		a := New(t, "transparent: [ghcr.io, docker.io]", "offline: true",
			`addresses: ["http://atoll.infra.svc.cluster.local:5000", "http://203.0.113.7:5000", "http://[2001:db8::7]:5000"]`)
		for i, c := range []struct{ address, want string }{
			{"atoll.infra.svc.cluster.local:5000", "203.0.113.9"},
			{"203.0.113.7:5000", "203.0.113.7"},
			{"[2001:db8::7]:5000", "2001:db8::7"},
		} {
			result := Decode[struct{ Patches []struct{ Apply string } }](t, a.Run("setup", "coredns", "--json", "--address", c.address))
			sh.Run("-c", result.Patches[0].Apply)
			lines := kubectl.Run(Args(`--namespace kube-system get configmap coredns-custom --output jsonpath={.data.atoll\.override}`)...)

			port := 5300 + 2*i
			coredns := NewClient(t, "coredns")
			coredns.Write("custom/atoll.override", []byte(lines))
			coredns.Write("Corefile", fmt.Appendf(nil, corefile, port, port+1))
			coredns.Background()
			Eventually(t, "CoreDNS", func() bool { return len(lookUpAt(t.Context(), port, "other.test")) == 2 })
			for name, want := range map[string][]string{
				"ghcr.io":              {c.want},
				"Registry-1.Docker.io": {c.want},
				"pkg.ghcr.io":          {"198.51.100.1", "2001:db8::bad"},
				"notghcr.io":           {"198.51.100.1", "2001:db8::bad"},
			} {
				if got := lookUpAt(t.Context(), port, name); !slices.Equal(got, want) {
					t.Errorf("with Atoll at %s, %s is %v, want %v", c.address, name, got, want)
				}
			}
		}
	})
}

package upstream

// Traffic is told of each request to an upstream, from many goroutines. The host is the
// canonical one, also where a stand-in is asked in its place.
type Traffic interface {
	Asked(host string)
	Answered(host string, status int)
	// Reported is told of a quota each time that a registry gives it.
	Reported(Quota)
	Received(host string, bytes int)

	// Broke is for a request that got no answer or a part of one, and that nobody had called off.
	Broke(host string)
}

type ignoredTraffic struct{}

func (ignoredTraffic) Asked(string)         {}
func (ignoredTraffic) Answered(string, int) {}
func (ignoredTraffic) Reported(Quota)       {}
func (ignoredTraffic) Received(string, int) {}
func (ignoredTraffic) Broke(string)         {}

package model

import "testing"

// Random sequences found these faults. A short run may miss them, so here they are spelled out.

func TestASyncRestoresTheRewrittenCopyOfAChart(t *testing.T) {
	q := syncedApp(t)
	q.damageLayer(q.outside, appCharts[0])
	q.syncToTheEnd()
}

func TestVerifyNeedsTheImageOfADependencyThatCameAfterTheSync(t *testing.T) {
	q := syncedApp(t)
	q.remote.publish(libCharts[1])
	q.pullThrough(libCharts[1])
	q.syncToTheEnd()
}

func syncedApp(t *testing.T) *sequence {
	q := newSequence(t, newRun(t), startRemote(t), 1)
	t.Cleanup(q.begin(selection{tags: []string{stableImage.tag}}))
	q.syncToTheEnd()
	return q
}

// syncToTheEnd syncs until one is not killed.
func (q *sequence) syncToTheEnd() {
	q.newsForSync = true
	for q.newsForSync {
		q.sync()
	}
}

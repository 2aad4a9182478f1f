package schedule

import (
	"testing"
	"time"
)

func TestStatsSayWhenARecordShouldBeClaimed(t *testing.T) {
	f := start(t)
	f.store(entry(orders, 0, "a"), entry(orders, 0, "b"))
	equal(t, "due", f.stats().ClaimableAt, f.stats().NextDue)
	batch, err := f.Claim(t.Context(), orders, Limits{Count: 1, RatePerSecond: 0.001})
	check(t, err)
	leased := f.stats()
	equal(t, "released", leased.Released, 1)
	wait := leased.ClaimableAt.Sub(leased.Now)
	equal(t, "at the end of the lease", wait > 0 && wait < f.Lease()+time.Second, true)
	check(t, f.Finish(t.Context(), batch, batch.IDs()))
	equal(t, "when the rate allows", f.stats().ClaimableAt.Sub(leased.Now) > 15*time.Minute, true)
	check(t, f.Pause(t.Context(), orders))
	equal(t, "never during a pause", f.stats().ClaimableAt.IsZero(), true)

	unsent := Unsent{Target: orders, Reason: "full"}
	check(t, f.ReportUnsent(t.Context(), "one", map[string]Unsent{orders: unsent}))
	check(t, f.ReportLeft(t.Context(), "one", nil))
	equal(t, "reported", f.stats().Unsent, unsent)
	check(t, f.ReportUnsent(t.Context(), "one", nil))
	equal(t, "withdrawn", f.stats().Unsent, Unsent{})
}

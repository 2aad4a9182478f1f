// Package schedule keeps retries in Redis until they are due. No other package knows Redis.
//
// A record is in one of three states, and each arrow is one atomic script in lua/:
//
//	Store ──► waiting ──Claim──► claimed ──Finish──► gone
//	           ▲   ▲              │   │
//	           │   └─Return, or───┘   └─Quarantine─► quarantined
//	           │     lease expired                       │
//	           └────────────── a minute later ───────────┘
//
// Only Store waits for durability. If Redis loses any other transition in a crash, the record is back in an earlier
// state and is sent again. A claim is a lease under a random token, and only that token moves its records on. A sidecar
// that dies leaves claimed records, which the first Claim after the lease's end takes over.
//
// Redis's clock decides everything. Every script may run twice, because a call is repeated when its reply is lost.
// Every script may also stop at any command, because Redis rolls nothing back. That can cause a duplicate, but no loss.
// Repair puts back the records whose index was lost in some other way.
// A Schedule is safe for concurrent use.
package schedule

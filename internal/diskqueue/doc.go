// Package diskqueue owns the files of an nsqd: a Store is the directory, a
// Queue is one topic's messages, and a Ledger is a log of small entries.
//
// A Queue is a row of segment files. It knows messages by number and holds no
// consumption state: its owner says which numbers are still needed.
//
//	segment  | header | record | record | ... | end mark | summary | slots |
//	                                                     '--- once sealed ---'
//	record   | marker 4 | kind 1 | flags 1 | extension size 2 | payload size 4 |
//	         | count 4 | first number 8 | due 8 | data CRC 4 | header CRC 4 |
//	         | extension | payload: count message frames, as on the wire |
//
// The marker and the seed of both checksums come from a key that is drawn for
// each use of a file. So neither a reused file's old records nor a message body
// can pass for a record, and after damage the next record can be searched for.
// docs/storage.md has the whole format.
//
// Locks are taken in this order: Queue.syncMu, Queue.writeMu, Queue.mu,
// cache.mu. Store.dirMu and Store.reserveMu come after those and a Ledger's.
package diskqueue

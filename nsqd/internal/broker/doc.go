// Package broker owns nsqd's topics and channels: who is owed which message,
// and what state it is in. It has no sockets.
//
// Messages are stored once, in their topic's disk queue, and everything here
// refers to them by ranges of numbers. To follow one: Topic.Publish stores it
// and messagePump hands it to the channels; dispatch grants it to a consumer,
// whose connection calls Take; Finish, Requeue or queueScanLoop ends the
// delivery; checkpoint journals that, and tidy gives the space back.
//
// Locks are taken in this order: Broker.adminMu, Broker.journalMu, Topic.mu,
// Channel.readMu, Channel.mu, and then those of a Sink, of the syncer and of
// packages state and diskqueue. Only Queue.Release calls back, under Topic.mu.
package broker

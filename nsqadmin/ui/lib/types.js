// The shapes of nsqadmin's API that the UI reads.

/**
 * Part of the cluster; empty means all of it.
 * @typedef {{topic?: string, channel?: string, node?: string}} Scope
 */

/** @typedef {{message: string}} Reply `message` is a warning, or "" */

/**
 * @typedef {object} Overview
 * @property {ClusterNode[]} nodes
 * @property {Topic[]} topics
 * @property {string} message a warning, or ""
 */

/**
 * @typedef {object} ClusterNode
 * @property {string} name
 * @property {"ok" | "unhealthy" | "draining" | "unreachable" | "vanished"} state
 * @property {string} detail why it is unhealthy or unreachable
 * @property {boolean} extended false for NSQ 1.3, which lacks message, policy and drain routes
 * @property {boolean} draining
 * @property {string} hostname
 * @property {number} tcp_port
 * @property {number} http_port
 * @property {string} version
 * @property {boolean} out_of_date
 * @property {string} [topology_region]
 * @property {string} [topology_zone]
 * @property {string[] | null} remote_addresses
 * @property {{topic: string, tombstoned: boolean}[] | null} topics
 * @property {number} start_time Unix seconds
 * @property {number} [last_seen] Unix seconds
 * @property {number} [held] messages on it; when it is lost, the last known figure
 * @property {number} message_count
 * @property {number} finished
 * @property {number} client_count
 * @property {Record<string, number>} [memory]
 */

/**
 * What topics and channels have in common. Counters can be compared between
 * two samples only if the epoch is the same in both.
 * @typedef {object} Queue
 * @property {string} node "*" when merged
 * @property {string} hostname
 * @property {string} topic_name
 * @property {number} epoch
 * @property {number} depth
 * @property {number} memory_depth
 * @property {number} backend_depth
 * @property {number} message_count
 * @property {number} [dropped_count]
 * @property {boolean} paused
 * @property {{count: number, percentiles: {quantile: number, average: number}[] | null}} e2e_processing_latency
 */

/** @typedef {Queue & {channels: Channel[], nodes?: Topic[], disk_bytes?: number, damaged_bytes?: number}} Topic */

/**
 * @typedef {object} ChannelFields
 * @property {string} channel_name
 * @property {number} in_flight_count
 * @property {number} deferred_count
 * @property {number} requeue_count
 * @property {number} timeout_count
 * @property {number} client_count
 * @property {number} finished
 * @property {number} [unattended_nodes] nodes where it has a backlog and no consumer
 * @property {number} [dead_count]
 * @property {number} [oldest_message_age] nanoseconds
 * @property {number} [delivery_msg_count]
 * @property {number} [zone_local_msg_count]
 * @property {number} [region_local_msg_count]
 * @property {number} [global_msg_count]
 * @property {Channel[]} [nodes]
 * @property {Consumer[]} [clients]
 */

/** @typedef {Queue & ChannelFields} Channel */

/**
 * @typedef {object} Consumer
 * @property {string} node
 * @property {string} remote_address
 * @property {string} client_id
 * @property {string} hostname
 * @property {string} user_agent
 * @property {number} connected nanoseconds
 * @property {number} in_flight_count
 * @property {number} ready_count
 * @property {number} finish_count
 * @property {number} requeue_count
 * @property {number} message_count
 * @property {number} [timeout_count]
 * @property {number} sample_rate
 * @property {boolean} deflate
 * @property {boolean} snappy
 * @property {boolean} tls
 * @property {string} tls_version
 * @property {string} tls_cipher_suite
 * @property {boolean} authed
 * @property {string} auth_identity
 * @property {string} auth_identity_url
 * @property {string} [topology_region]
 * @property {string} [topology_zone]
 */

/**
 * @typedef {object} Message
 * @property {string} node
 * @property {string} id
 * @property {string} state
 * @property {number} timestamp nanoseconds
 * @property {number} attempts
 * @property {number} size
 * @property {string} body base64, perhaps cut short
 * @property {number} [due] nanoseconds
 * @property {string} [client]
 */

/** @typedef {Reply & {messages: Message[], next: string}} MessagePage */

/** @typedef {{max_attempts?: number, ttl?: string, max_depth?: number, overflow?: string, source?: string}} Policy */

/** @typedef {{node: string, policy: Policy}} NodePolicy */

/** @typedef {import("preact").ComponentChildren} Children */

export {};

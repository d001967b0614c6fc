/** @import {Reply} from "./types.js" */
import { settings } from "./settings.js";

/** @typedef {{query?: Record<string, string | number | boolean | undefined>, body?: string, signal?: AbortSignal, secret?: string}} Options */

export class ApiError extends Error {
  /**
   * @param {string} code the API's `message`
   * @param {string} [detail]
   */
  constructor(code, detail) {
    super(detail || code);
    this.code = code;
  }
}

/**
 * Calls nsqadmin's API and returns the decoded reply.
 * @template [T=Reply] the shape that the caller declares
 * @param {string} method
 * @param {string} path below /api
 * @param {Options} options
 * @returns {Promise<T>}
 */
export async function request(method, path, { query = {}, body, signal, secret } = {}) {
  const url = new URL(`${settings.basePath}/api${path}`, location.origin);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, String(value));
  }
  // Not Authorization: that header may belong to a proxy in front of nsqadmin.
  const headers = secret ? { "X-NSQ-Secret": encodeURIComponent(secret) } : undefined;
  const response = await fetch(url, { method, headers, body, signal, cache: "no-store" }).catch(() => {
    throw new ApiError("nsqadmin cannot be reached");
  });
  const reply = await response.json().catch(() => null);
  if (!response.ok || !reply) throw new ApiError(reply?.message ?? `unexpected answer (HTTP ${response.status})`, reply?.detail);
  return reply;
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

// Calls that nodes may guard, and the secret that opens them.
/** @import {Options} from "../lib/api.js" */
/** @import {Reply} from "../lib/types.js" */
import { ApiError, request } from "../lib/api.js";
import { html } from "../lib/html.js";
import { Store } from "../lib/store.js";
import { Dialog, openDialog } from "./dialog.js";
import { Field } from "./widgets.js";

/** The secret that nodes want. It is kept only as long as this document. */
export const secret = new Store("");

/**
 * @param {ApiError} refusal
 * @returns {Promise<boolean>} whether the user gave one
 */
function askForSecret(refusal) {
  return new Promise((resolve) => {
    /** @param {Record<string, string>} fields */
    const submit = (fields) => {
      secret.set(fields.secret);
      resolve(true);
    };
    openDialog((remove) => {
      const close = () => {
        remove();
        resolve(false);
      };
      return html`
        <${Dialog} title="A secret is needed" verb="Continue" submit=${submit} close=${close}>
          <p>${refusal.message}</p>
          <${Field} label="Secret" hint="Passed on to the nodes that ask for it, and forgotten when you reload or close this tab.">
            <input name="secret" type="password" autocomplete="off" required />
          <//>
        <//>
      `;
    });
  });
}

/**
 * Like request, for calls that nodes may guard: asks for the secret, and tries again.
 * @template [T=Reply]
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<T>}
 */
export async function guarded(method, path, options = {}) {
  for (;;) {
    try {
      return await request(method, path, { ...options, secret: secret.value });
    } catch (error) {
      const wantsSecret = error instanceof ApiError && ["AUTH_REQUIRED", "SECRET_REFUSED"].includes(error.code);
      if (!wantsSecret || !(await askForSecret(error))) throw error;
    }
  }
}

/** @import {Graphite} from "./graphite.js" */

/**
 * What the server wrote into the page.
 * @type {{version: string, basePath: string, admin: boolean, lookupds: string[], graphite?: Graphite}}
 */
export const settings = JSON.parse(document.getElementById("settings")?.textContent ?? "");

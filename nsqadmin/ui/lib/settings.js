/**
 * What the server wrote into the page.
 * @type {{
 *   version: string,
 *   basePath: string,
 *   admin: boolean,
 *   lookupds: string[],
 *   graphite?: {url: string, prefix: string, counterFormat: string, gaugeFormat: string, interval: number},
 * }}
 */
export const settings = JSON.parse(document.getElementById("settings")?.textContent ?? "");

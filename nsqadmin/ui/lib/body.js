// Views of a message body.

/** @param {string} base64 */
export const decodeBase64 = (base64) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));

/** @param {Uint8Array} body */
export const asText = (body) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(body);

/**
 * Whether text is better read as hex: it was not UTF-8, or holds control characters.
 * @param {string} text
 */
export const isBinary = (text) => /\uFFFD(?!$)|[^\P{Cc}\t\n\r]/u.test(text);

const MAX_INDENT = 32; // so that deep nesting cannot make the result quadratic

/**
 * Indents JSON, or returns undefined if text is not JSON. It moves only white space:
 * parsing and printing would round large integers, which are often IDs.
 * @param {string} text
 */
export function asJSON(text) {
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|\s+/g, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth++;
        return token + newline();
      case "}":
      case "]":
        depth--;
        return newline() + token;
      case ",":
        return token + newline();
      case ":":
        return ": ";
      default:
        return token.startsWith('"') ? token : token.replace(/\s/g, "");
    }
  });
}

/** @param {Uint8Array} body */
export function asHex(body) {
  const lines = [];
  for (let offset = 0; offset < body.length; offset += 16) {
    const row = [...body.subarray(offset, offset + 16)];
    const hex = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const chars = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : ".")).join("");
    lines.push(`${offset.toString(16).padStart(8, "0")}  ${hex.padEnd(47)}  ${chars}`);
  }
  return lines.join("\n");
}

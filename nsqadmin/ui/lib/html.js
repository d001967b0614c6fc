import htm from "htm";
import { h } from "preact";

/** Builds elements from a template; whatever is interpolated stays text. */
export const html = htm.bind(h);

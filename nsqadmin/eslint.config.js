import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["ui/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "prefer-const": "error",
      // Bodies, client names and errors are other people's text.
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/^(inner|outer|insertAdjacent)HTML$/]", message: "Render text, not markup." },
        { selector: "TemplateElement[value.raw=/InnerHTML/]", message: "Render text, not markup." },
      ],
    },
  },
];

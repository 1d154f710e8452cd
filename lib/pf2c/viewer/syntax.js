// Enough of Ruby's syntax to colour one line on its own. A heredoc is coloured as code.

const LONGEST_LINE = 1000;

const KEYWORDS =
  "alias and begin break case class def defined do else elsif end ensure for if in module next not or redo rescue " +
  "retry return super then undef unless until when while yield";

const PATTERNS = {
  comment: /(?<!\S)#.*/,
  string: /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/,
  literal: /(?<![:\w]):[a-z_]\w*[?!]?|\b[a-z_]\w*:(?!:)|[@$]+\w+|\b(?:\d[\d_]*(?:\.\d+)?|nil|true|false|self)\b(?!\?)/,
  keyword: new RegExp(`(?<!\\.)\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b`),
  constant: /\b[A-Z]\w*/,
};

const KINDS = Object.keys(PATTERNS);
const TOKEN = new RegExp(
  Object.values(PATTERNS)
    .map(({ source }) => `(${source})`)
    .join("|"),
  "g",
);

/** The line in pieces; plain ones have no kind. @param {string} line */
export function tokens(line) {
  if (line.length > LONGEST_LINE) return [{ kind: "", text: `${line.slice(0, LONGEST_LINE)}…` }];
  const pieces = [];
  let done = 0;
  for (const match of line.matchAll(TOKEN)) {
    pieces.push({ kind: "", text: line.slice(done, match.index) });
    pieces.push({ kind: KINDS[match.indexOf(match[0], 1) - 1], text: match[0] });
    done = match.index + match[0].length;
  }
  return [...pieces, { kind: "", text: line.slice(done) }].filter(({ text }) => text !== "");
}

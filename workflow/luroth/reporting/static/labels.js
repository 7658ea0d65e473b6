// Measures and wraps chart labels, with the page's font.

const LINE_HEIGHT = 15;
const MAX_LINE_COUNT = 4;
const textContext = document.createElement("canvas").getContext("2d");
const fontFamily = getComputedStyle(document.body).fontFamily;

/** Return the width in pixels of the longest line of `text`. */
function measureText(text, fontSize = 12, fontWeight = 400) {
  textContext.font = `${fontWeight} ${fontSize}px ${fontFamily}`;
  return d3.max(text.split("\n"), (line) => textContext.measureText(line).width);
}

const countLines = (text) => (text ? text.split("\n").length : 0);

/** Insert newlines so that `text` fits `width`. A word is split only if it exceeds `width`. */
function wrapText(text, width, fontSize = 12, fontWeight = 400) {
  const isFitting = (line) => measureText(line.trimEnd(), fontSize, fontWeight) <= width;
  const tokens = text.replace(/\s+/g, " ").split(/(?<=[ _/-])/).flatMap((word) => (isFitting(word) ? word : [...word]));
  const lines = [""];
  for (const token of tokens) {
    if (isFitting(lines.at(-1) + token)) lines[lines.length - 1] += token;
    else lines.push(token.trimStart());
  }
  if (lines.length > MAX_LINE_COUNT) lines.splice(MAX_LINE_COUNT - 1, Infinity, `${lines[MAX_LINE_COUNT - 1].slice(0, -2)}…`);
  return lines.map((line) => line.trimEnd()).join("\n");
}

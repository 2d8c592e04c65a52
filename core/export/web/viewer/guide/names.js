// The stops' names where there is little room.
const LEAST_SAVING = 8; // Letters. "Stop" or "The" is better kept.
const WORD_ENDS = /(?<=[\s,，、:：/_])/u;

// Each without the words that it begins with in common with another: what is left tells them apart.
export function ownParts(names) {
  const worded = names.map((name) => name.split(WORD_ENDS));
  const shared = (one, other) =>
    Math.max(
      one.findIndex((word, at) => word !== other[at]),
      0,
    );
  return worded.map((words) => {
    const count = Math.max(...worded.map((other) => shared(words, other)));
    const isWorthIt = words.slice(0, count).join("").length >= LEAST_SAVING;
    return isWorthIt ? `…${words.slice(count).join("").trimStart()}` : words.join("");
  });
}

// On one line of at most so many letters.
export function shortened(name, ownPart, most) {
  const letters = [...([...name].length > most ? ownPart : name).replace(/\s+/g, " ")];
  return letters.length > most
    ? `${letters
        .slice(0, most - 1)
        .join("")
        .trimEnd()}…`
    : letters.join("");
}

// Such a name says no more than the stop's number.
export const isNumbered = (name) => /^Stop \d+$/.test(name);

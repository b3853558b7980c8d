// The second half of mlc_core.networks.phrases: from its reading of the study examples to a tree.
// The build makes the readings, one for each n, since labels and order can't change them.
class Phrases {
  static LIMIT = 100; // discs

  /** The reading's words follow BOOK.names, and a colour is a place in that list. */
  constructor(language, reading = BOOK.readings[language.n]) {
    Object.assign(this, { language, reading });
  }

  known(word) {
    return this.reading.words[this.language.words.indexOf(word)];
  }

  /** The likeliest tree, or null if a word was never studied. */
  parse(words) {
    if (!words.every((word) => this.known(word))) return null;
    const best = new Map();
    const likeliest = (phrase) => {
      if (!phrase.length) return { score: 0, tree: null };
      const key = phrase.join(" ");
      if (!best.has(key)) best.set(key, phrase.length > 1 ? bestCut(phrase) : this.alone(key));
      return best.get(key);
    };
    const bestCut = (phrase) => {
      const choices = this.cuts(phrase).map((cut) => {
        const sides = cut.sides.map(likeliest);
        return { head: cut.head, sides, score: cut.score + sides[0].score + sides[1].score };
      });
      // Between equals, the first cut wins.
      const { head, sides, score } = choices.reduce((a, b) => (b.score > a.score ? b : a));
      return { score, tree: this.joined(head, sides.map(({ tree }) => tree)) };
    };
    return likeliest(words).tree;
  }

  static answerOf({ discs }) {
    return { colours: discs, truncated: discs.length === Phrases.LIMIT };
  }

  alone(word) {
    const { colour, chance } = this.known(word);
    const discs = colour === null ? [] : [this.language.colours[colour]];
    return { score: Phrases.rounded(Math.log(chance)), tree: { word, discs, left: null, right: null } };
  }

  /** A pattern lists sides: 0 is the left and 1 the right. With no head, each is written once. */
  pattern(head) {
    return head ? this.known(head).pattern : [0, 1];
  }

  joined(word, sides) {
    const discs = this.pattern(word).flatMap((side) => sides[side]?.discs ?? []);
    return { word, discs: discs.slice(0, Phrases.LIMIT), left: sides[0], right: sides[1] };
  }

  /** A cut at each word, and then in each gap, with its log chance. */
  cuts(phrase) {
    const cut = (head, scores, sides, bonus = 0) => {
      const [left, right] = sides.map((side) => Math.min(side.length, 2));
      return { head, sides, score: scores[left][right] + bonus };
    };
    const heads = phrase.map((word, at) => {
      const again = phrase.includes(word, at + 1) ? this.reading.again : 0;
      return cut(word, this.known(word).heads, [phrase.slice(0, at), phrase.slice(at + 1)], again);
    });
    const gaps = phrase.slice(1).map((_, at) => cut(null, this.reading.gaps, [phrase.slice(0, at + 1), phrase.slice(at + 1)]));
    const all = [...heads, ...gaps];
    const total = Math.log(all.reduce((sum, { score }) => sum + Math.exp(score), 0));
    return all.map((one) => ({ ...one, score: Phrases.rounded(one.score - total) }));
  }

  /** Sums of such scores are exact, so a tie stays one. */
  static rounded(score) {
    return Math.round(score * 2 ** 20) / 2 ** 20;
  }
}

// The gold grammar under one set of labels, and its place in the page's address.
// BOOK, which the build writes from mlc_core, has the symbols, the strings and the defaults.
class Language {
  /** `words` and `colours` follow BOOK.names; `order` lists the study examples' numbers. */
  constructor({ words, colours, order, n }) {
    Object.assign(this, { words, colours, order, n });
  }

  /** The language in an address, and the names of any parts that had to be ignored. */
  static read(parameters) {
    const ignored = [];
    const pick = (name, stock) => {
      const usual = BOOK.defaults[name];
      if (!parameters.has(name)) return usual;
      const texts = parameters.get(name).toLowerCase().split(".");
      const values = texts.map((text) => stock.find((item) => `${item}`.toLowerCase() === text));
      const distinct = new Set(values).size === values.length;
      if (distinct && values.length === usual.length && !values.includes(undefined)) return values;
      ignored.push(name);
      return usual;
    };
    const language = new Language({
      words: pick("words", BOOK.words),
      colours: pick("colours", Object.keys(DISCS)),
      order: pick("order", BOOK.defaults.order),
      n: pick("n", BOOK.repeats)[0],
    });
    return { language, ignored };
  }

  get parameters() {
    const { words, colours, order, n } = this;
    return { words: words.join("."), colours: colours.join("."), order: order.join("."), n };
  }

  get study() {
    return this.order.map((number) => this.example(BOOK.study[number]));
  }

  with(changes) {
    return new Language({ ...this, ...changes });
  }

  relabelled() {
    return this.with({
      words: shuffled(BOOK.words).slice(0, this.words.length),
      colours: shuffled(Object.keys(DISCS)).slice(0, this.colours.length),
    });
  }

  /** The word for a schema name. Only `DAX` in capitals is one, since `dax` is a word. */
  wordFor(typed) {
    const name = typed === "DAX" ? typed : typed.toLowerCase();
    return this.words[BOOK.names.indexOf(name)] ?? name;
  }

  /** The same words under another language's labels. One that is outside this language stays outside. */
  translate(words, other) {
    const outside = (word) => (other.words.includes(word) ? outside(this.words[other.words.indexOf(word)]) : word);
    return words.map((word) => other.words[this.words.indexOf(word)] ?? outside(word));
  }

  /** A string in schema names, as words and discs. */
  example(string) {
    const input = string.split(" ").map((name) => this.wordFor(name));
    return { input, output: this.interpret(input) };
  }

  /** The colours that the words mean, or null if they mean nothing. */
  interpret(words) {
    const [thrice, surround, after] = this.words.slice(this.colours.length);
    if (words.length <= 1) {
      const colour = this.colours[this.words.indexOf(words[0])];
      return colour ? [colour] : null;
    }
    const join = (...parts) => {
      const meanings = parts.map((part) => this.interpret(part));
      return meanings.includes(null) ? null : meanings.flat();
    };
    const [first, rest] = [words.slice(0, 1), words.slice(1)];
    if (words.length === 2 && words[1] === thrice) return join(...Array(this.n).fill(first));
    if (words.length === 3 && words[1] === surround) return join(first, words.slice(2), first);
    const at = words.lastIndexOf(after, -2);
    return at > 0 ? join(words.slice(at + 1), words.slice(0, at)) : join(first, rest);
  }
}

function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, item]) => item);
}

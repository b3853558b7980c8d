// Any query, under any labels, order and n.
document.addEventListener("DOMContentLoaded", () => {
  const MOST_WORDS = 20;
  const box = part("query");
  let language, beforeKeys;

  function load() {
    beforeKeys = null;
    const address = readAddress();
    language = address.language;
    const usual = language.example(BOOK.defaults.query).input.join(" ");
    box.value = (address.parameters.get("query") ?? usual).slice(0, box.maxLength);
    // Links have always read a lone DAX as the word dax.
    if (!split(box.value.toLowerCase()).some((name) => BOOK.names.includes(name))) {
      box.value = box.value.toLowerCase();
    }
    reportIgnored(address.ignored);
    show();
  }

  function split(text) {
    return text.split(/[\s,]+/).filter(Boolean);
  }

  function typedWords() {
    return split(box.value).map((typed) => language.wordFor(typed));
  }

  /** The query is translated too, so that it stays the same problem. */
  function change(next, { replace = false } = {}) {
    box.value = language.translate(typedWords(), next).join(" ");
    language = next;
    writeAddress({ ...language.parameters, query: box.value }, { replace });
    reportIgnored([]);
    show();
  }

  function revealAnswer() {
    withNetwork(() => part("result").scrollIntoView({ block: "nearest" }));
  }

  function problemWith(words) {
    const unknown = words.find((word) => !BOOK.words.includes(word));
    if (unknown) return `There is no word “${unknown}”. This language uses ${language.words.join(", ")}.`;
    if (words.length > MOST_WORDS) return `A query can have up to ${MOST_WORDS} words.`;
    return words.length ? null : "Type a query.";
  }

  function showAnswer(network) {
    const words = typedWords();
    const problem = problemWith(words);
    part("why").hidden = part("parse").hidden = Boolean(problem);
    offerRelabellings(problem ? null : { network, language, words });
    if (problem) return showResult(problem);
    const target = language.interpret(words);
    const steps = network.steps(language.study, words);
    const phrases = new Phrases(language);
    const tree = phrases.parse(words);
    showResult(
      element("b", {}, words.join(" ")),
      answerRow(element("code", {}, "mlc"), Network.answerOf(steps), target),
      answerRow(element("code", {}, "phrases"), tree && Phrases.answerOf(tree), target),
      target ? answerRow("Grammar", { colours: target }) : "The grammar gives this string no meaning.",
    );
    const unstudied = words.find((word) => !phrases.known(word));
    part("tree").replaceChildren(tree ? treeList(phrases, tree) : `It has none, since no example has “${unstudied}”.`);
    showSteps(steps, language.study, words);
  }

  /** The labels are far down the page, so a copy of the answer stays beside them. */
  function showResult(...children) {
    part("result").replaceChildren(...children);
    part("echo").replaceChildren(...part("result").cloneNode(true).childNodes);
  }

  function show() {
    for (const kind of ["words", "colours"]) {
      language[kind].forEach((label, at) => (part(`${kind}-${at}`).value = label));
    }
    part("n").value = language.n;
    showStudy(language);
    part("result").textContent = "Loading the model…";
    withNetwork(showAnswer);
  }

  function options(values) {
    return values.map((value) => element("option", { value }, `${value}`.toLowerCase()));
  }

  /** Keys stop at each option on their way. Only the last is a choice, so each undoes the one before. */
  function onChoice(select, next) {
    select.onkeydown = () => (beforeKeys ??= { language, query: box.value });
    select.onblur = select.onpointerdown = () => (beforeKeys = null);
    select.onchange = () => {
      const replace = Boolean(beforeKeys) && beforeKeys.language !== language;
      if (replace) [language, box.value] = [beforeKeys.language, beforeKeys.query];
      change(next(select.value), { replace });
    };
  }

  /** Choosing a label that is in use swaps the two. */
  function chooser(kind, stock, at) {
    const select = element("select", { id: `play-${kind}-${at}` }, ...options(stock));
    onChoice(select, (value) => {
      const labels = language[kind].map((label) => (label === value ? language[kind][at] : label));
      labels[at] = value;
      return language.with({ [kind]: labels });
    });
    select.setAttribute("aria-label", `${kind.slice(0, -1)} for ${BOOK.names[at]}`);
    return select;
  }

  function presetLink(text, parameters) {
    const href = `?${new URLSearchParams(parameters)}`;
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for a new tab
      event.preventDefault();
      writeAddress(parameters);
      load();
      revealAnswer();
    };
    return element("a", { href, onclick }, text);
  }

  BOOK.names.forEach((name, at) => {
    const colour = at < BOOK.defaults.colours.length ? [chooser("colours", Object.keys(DISCS), at)] : [];
    part("labels").append(element("div", {}, element("code", {}, name), chooser("words", BOOK.words, at), ...colour));
  });
  for (const { title, passes, fails } of BOOK.presets) {
    const links = [presetLink("it passes", passes), ", and ", presetLink("it fails", fails)];
    part("presets").append(element("li", {}, `${title}: `, ...links, "."));
  }
  part("n").append(...options(BOOK.repeats));
  const changeTo = (next) => (event) => {
    event.preventDefault();
    change(next());
    revealAnswer();
  };
  onChoice(part("n"), (value) => language.with({ n: Number(value) }));
  part("n").addEventListener("change", revealAnswer);
  part("relabel").onclick = changeTo(() => language.relabelled());
  part("shuffle").onclick = changeTo(() => language.with({ order: shuffled(language.order) }));
  part("sort").onclick = changeTo(() => language.with({ order: BOOK.defaults.order }));
  part("form").onsubmit = changeTo(() => language);
  followAddress(load);
});

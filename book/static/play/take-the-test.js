// The ten gold queries, one at a time. The reader's answers go in the address, a letter a disc.
document.addEventListener("DOMContentLoaded", () => {
  const colourOf = new Map(Object.entries(DISCS).map(([colour, [letter]]) => [letter, colour]));
  let language, answers, modelAnswers;

  function load() {
    const address = readAddress();
    const given = readAnswers(address.parameters.get("answers") ?? "", address.ignored);
    // A link within the page leaves an older address of the same attempt behind it.
    const sameAttempt = JSON.stringify(address.language) === JSON.stringify(language);
    if (sameAttempt && given.length < answers.length) return save({ replace: true });
    [language, answers, modelAnswers] = [address.language, given, []];
    reportIgnored(address.ignored);
    show();
  }

  function readAnswers(text, ignored) {
    const rows = text ? text.split(".").map((row) => [...row].map((letter) => colourOf.get(letter))) : [];
    const readable = (row) => row.length > 0 && row.length <= MOST_DISCS && row.every(Boolean);
    if (rows.length <= BOOK.queries.length && rows.every(readable)) return rows;
    ignored.push("answers");
    return [];
  }

  function showQuestion() {
    const string = BOOK.queries[answers.length];
    part("asking").hidden = !string;
    if (!string) return;
    const words = element("b", {}, language.example(string).input.join(" "));
    part("question").replaceChildren(`Query ${answers.length + 1} of ${BOOK.queries.length}: `, words);
    pad.clear();
  }

  function peopleOn(query) {
    if (language.n !== BOOK.defaults.n[0]) return ""; // they saw no other n
    const [right, asked] = BOOK.people[query];
    return element("div", { className: "people" }, `${right} of ${asked} people got this right.`);
  }

  function showResults(network) {
    let [yours, its] = [0, 0];
    const cards = answers.map((colours, number) => {
      const { input, output } = language.example(BOOK.queries[number]);
      const model = (modelAnswers[number] ??= network.answer(language.study, input));
      yours += colours.join() === output.join();
      its += model.colours.join() === output.join();
      return element(
        "div",
        { className: "card-of-answers" },
        element("b", {}, input.join(" ")),
        answerRow("You", { colours }, output),
        answerRow("Model", model, output),
        answerRow("Grammar", { colours: output }),
        peopleOn(BOOK.queries[number]),
      );
    });
    const score = `You have ${yours} of ${answers.length} right, and the model has ${its}.`;
    part("result").textContent = answers.length ? score : "";
    part("history").replaceChildren(...cards.reverse());
  }

  function show() {
    showStudy(language);
    showQuestion();
    part("result").textContent = answers.length ? "Loading the model…" : "";
    withNetwork(showResults);
  }

  function save({ replace }) {
    const rows = answers.map((row) => row.map((colour) => DISCS[colour][0]).join(""));
    writeAddress({ ...language.parameters, answers: rows.join(".") }, { replace });
  }

  function change({ replace }) {
    save({ replace });
    reportIgnored([]);
    show();
  }

  const pad = answerPad((colours) => {
    answers.push(colours);
    change({ replace: true });
    if (part("asking").hidden) part("result").focus();
    withNetwork(() => part("history").firstChild?.scrollIntoView({ block: "nearest" }));
  });
  part("asking").append(pad.element);
  part("again").onclick = () => {
    [language, answers, modelAnswers] = [language.relabelled(), [], []];
    change({ replace: false });
  };
  followAddress(load);
});

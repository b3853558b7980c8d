// How sure the network was of each disc, and where it looked as it wrote it.
function showSteps(steps, study, words) {
  const EXAMPLES_SHOWN = 3;
  const drawn = (symbol) => (symbol === "EOS" ? "stop" : disc(symbol));
  const sum = (shares) => shares.reduce((a, b) => a + b, 0);

  function choose(chosen) {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    part("layer").onchange = () => choose(chosen);
    const unread = [...steps[chosen].attention[part("layer").selectedIndex]];
    const query = words.map((word) => shareRow(unread.shift(), element("b", {}, word)));
    const ends = unread.shift() + unread.pop();
    // An example has two marks of its own, IO and SOS.
    const examples = study
      .map((example) => ({ example, share: sum(unread.splice(0, example.input.length + example.output.length + 2)) }))
      .sort((a, b) => b.share - a.share);
    const rest = examples.splice(EXAMPLES_SHOWN);
    part("attention").replaceChildren(
      element("p", {}, "The query's words:"),
      ...query,
      element("p", {}, "The study examples:"),
      ...examples.map(({ example, share }) => shareRow(share, exampleCard(example))),
      shareRow(sum(rest.map(({ share }) => share)), `the other ${rest.length}`),
      shareRow(ends, "the marks that end the query and the input"),
    );
  }

  const buttons = steps.map(({ ranked: [first, second] }, at) =>
    element(
      "button",
      { type: "button", onclick: () => choose(at) },
      element("div", {}, drawn(first.symbol), ` ${percent(first.chance)}`),
      element("div", {}, "or ", drawn(second.symbol), ` ${percent(second.chance)}`),
    ),
  );
  if (!part("layer").length) {
    part("layer").append(...steps[0].attention.map((_, at) => element("option", {}, at + 1)));
    part("layer").selectedIndex = part("layer").length - 1;
  }
  part("steps").replaceChildren(...buttons);
  choose(0);
}

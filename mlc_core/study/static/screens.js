// What a participant sees. Each screen draws itself, and resolves to the response.
function show(display, title, ...children) {
  const heading = element("h1", { tabIndex: -1 }, title);
  display.replaceChildren(heading, ...children);
  document.onkeydown = null;
  heading.focus();
  scrollTo(0, 0);
}

const paragraph = (...children) => element("p", {}, ...children);
const examples = (study) => element("div", { className: "examples" }, ...study.map(exampleCard));

function page(display, title, children, label = "Continue") {
  return new Promise((resolve) => show(display, title, ...children, paragraph(button(() => resolve(""), label))));
}

function question(display, title, study, ...prompt) {
  return new Promise((resolve) => {
    const pad = answerPad((colours) => resolve(colours.join(" ")));
    const asking = element("div", { className: "asking" }, paragraph(...prompt), pad.element);
    show(display, title, examples(study), asking);
    document.onkeydown = pad.onkeydown;
  });
}

function instructions(display, parts) {
  const lines = [
    "You will learn a made-up language, in which each string of words means a row of coloured discs.",
    `There are ${parts} parts, and the words mean something else in each. A part shows you some examples, ` +
      "quizzes you on them, and then asks you to translate new strings. The examples stay on the screen.",
    "Each disc has a letter: Red, Yellow, Green, Blue, Purple or pinK. Press the discs to build your answer. " +
      "On a keyboard, you can also type their letters, with Backspace to remove one and Enter to answer.",
    "Please use no notes and no other help. If you reload this page, you go on where you were.",
  ];
  return page(display, "What you will do", lines.map((line) => paragraph(line)));
}

async function practice(display) {
  const row = ["GREEN", "RED", "RED"];
  let title = "Practice";
  while ((await question(display, title, [], "Copy this row: ", ...row.map(disc))) !== row.join(" ")) {
    title = "Not quite. Try again";
  }
  return row.join(" ");
}

const translate = (input) => ["Translate ", element("b", {}, input.join(" "))];
const studied = (study, input) => study.find((example) => example.input.join() === input.join());

/** A study example with its discs covered, and then the right answer. */
async function quiz(display, title, study, input) {
  const asked = studied(study, input);
  const covered = study.map((example) => (example === asked ? { input } : example));
  const response = await question(display, title, covered, ...translate(input));
  const verdict = response === asked.output.join(" ") ? "✓ Right" : "✗ Not quite";
  const meaning = paragraph(element("b", {}, input.join(" ")), " means ", ...asked.output.map(disc));
  const yours = paragraph("You answered ", ...response.split(" ").map(disc));
  await page(display, verdict, [meaning, yours]);
  return response;
}

/** As JSON, which no spreadsheet takes for a formula, a number or a date. */
async function comment(display) {
  const box = element("textarea", { rows: 5, maxLength: 2000 });
  const text = "How did you work out your answers? You may leave this empty. Please give no name or address.";
  await page(display, "One last question", [element("label", {}, text, box)], "Finish");
  return JSON.stringify({ typed: box.value });
}

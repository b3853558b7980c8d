// Discs, and answers built from them, for the book and the study. DISCS comes from discs.py.
const MOST_DISCS = 40;

/** Strings are only ever appended as text, so none can become markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function disc(colour) {
  const [letter, background, color] = DISCS[colour] ?? ["?", "#616161", "white"];
  const drawn = element("span", { className: "disc" }, letter);
  drawn.setAttribute("role", "img");
  drawn.setAttribute("aria-label", colour.toLowerCase());
  Object.assign(drawn.style, { background, color });
  return drawn;
}

/** With no `output`, the discs are covered. */
function exampleCard({ input, output }) {
  return element("div", {}, element("b", {}, input.join(" ")), element("br"), ...(output?.map(disc) ?? ["?"]));
}

function button(onclick, ...children) {
  return element("button", { type: "button", onclick }, ...children);
}

/** Buttons that build a row of discs for `onAnswer`. `onkeydown` does the same with keys. */
function answerPad(onAnswer) {
  let draft;
  const shown = element("p", { id: "play-draft" });
  const set = (colours) => {
    draft = colours.slice(0, MOST_DISCS);
    shown.replaceChildren(...(draft.length ? draft.map(disc) : ["Choose its discs, in order."]));
  };
  const adders = Object.keys(DISCS).map((colour) => button(() => set([...draft, colour]), disc(colour)));
  const undo = button(() => set(draft.slice(0, -1)), "Remove a disc");
  const submit = button(() => draft.length && onAnswer(draft), "Answer");
  const palette = element("div", { id: "play-palette", className: "controls" }, ...adders);
  palette.setAttribute("role", "group");
  palette.setAttribute("aria-label", "Add a disc");
  shown.setAttribute("aria-live", "polite");
  set([]);

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const keys = { BACKSPACE: undo, ENTER: event.target.matches("button, a") ? null : submit };
    const key = event.key.toUpperCase();
    const pressed = keys[key] ?? adders.find((adder) => adder.textContent === key);
    if (!pressed) return;
    event.preventDefault();
    if (!event.repeat) pressed.click();
  }

  const controls = element("div", { className: "controls" }, undo, submit);
  return { element: element("div", {}, shown, palette, controls), clear: () => set([]), onkeydown };
}

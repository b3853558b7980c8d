// What both pages draw, besides discs.
function part(name) {
  return document.getElementById(`play-${name}`);
}

function showStudy(language) {
  part("study").replaceChildren(...language.study.map(exampleCard));
}

function percent(share) {
  if (share > 0.999) return "over 99.9%";
  return share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(1)}%`;
}

function answerRow(who, answer, target = null) {
  const discs = answer ? markedDiscs(answer, target) : "no answer";
  return element("div", { className: "answer" }, element("span", {}, who), discs);
}

/** An answer, marked against `target` if there is one. */
function markedDiscs({ colours, truncated }, target) {
  const right = target && !truncated && colours.join() === target.join();
  const mark = truncated ? "cut off" : right ? "✓ right" : target ? "✗ wrong" : "";
  return element("span", {}, ...(colours.length ? colours.map(disc) : ["nothing"]), " ", element("b", {}, mark));
}

function readAddress() {
  const parameters = new URLSearchParams(location.search);
  const { language, ignored } = Language.read(parameters);
  return { parameters, language, ignored };
}

function reportIgnored(names) {
  const parts = names.join(" and ");
  part("notice").textContent = parts && `This link's ${parts} could not be read, so the default is used.`;
}

let shownAddress;

/** Calls `load` now, and whenever Back or Forward leads to another case. */
function followAddress(load) {
  const follow = () => {
    if (location.search === shownAddress) return; // only the anchor has changed
    shownAddress = location.search;
    load();
  };
  addEventListener("popstate", follow);
  follow();
}

/** Back returns to the case before this one, unless this one is to `replace` it. */
function writeAddress(parameters, { replace = false } = {}) {
  shownAddress = `?${new URLSearchParams(parameters)}`;
  const same = shownAddress === location.search;
  history[replace || same ? "replaceState" : "pushState"](null, "", shownAddress);
}

/** Calls `use` with the network once it has arrived. */
function withNetwork(use) {
  networkReady.then(use, (error) => (part("result").textContent = error.message));
}

function shareRow(share, what, label = percent(share)) {
  const meter = element("meter", { value: share, ariaHidden: true });
  return element("div", { className: "share" }, element("div", {}, label, meter), what);
}

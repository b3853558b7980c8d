// The order of the screens, and keeping and sending what was answered.
class ScreenPlugin {
  static info = {
    name: "mlc-screen",
    version: "1.0.0",
    parameters: { draw: { type: jsPsychModule.ParameterType.FUNCTION } },
    data: { response: { type: jsPsychModule.ParameterType.STRING }, rt: { type: jsPsychModule.ParameterType.INT } },
  };

  async trial(display, { draw }) {
    const start = performance.now();
    return { response: await draw(display), rt: Math.round(performance.now() - start) };
  }
}

/** Some hosts answer for a missing file with a page of their own. */
async function load(path, otherwise) {
  const response = await fetch(path, { cache: "no-cache" }).catch(() => null);
  const found = response?.ok && !response.headers.get("content-type")?.includes("html");
  const text = found ? (await response.text()).trim() : "";
  if (!text || text.includes("\ufffd")) throw new Error(otherwise);
  return text;
}

/** `screen` leaves out whatever was answered before a reload. */
function timelineOf(consent, parts, { responseTo, send }) {
  const screen = (name, draw, wanted = () => true) => ({
    timeline: [{ type: ScreenPlugin, draw, data: { screen: name } }],
    conditional_function: () => responseTo(name) === undefined && wanted(),
  });

  function screensOf({ study, quiz: quizzed, test }, at) {
    const [number, title] = [at + 1, `Part ${at + 1} of ${parts.length}`];
    const reading = (name, text) =>
      screen(`${name}${number}`, (display) => page(display, title, [paragraph(text), examples(study)]));
    const lead = at ? "The words have new meanings now. Forget the old ones, and study these." : "Study these examples.";
    const counted = (what, list, index) => `${title}: ${what} ${index + 1} of ${list.length}`;
    return [
      reading("study", `${lead} In the quiz, one of them at a time will be covered.`),
      ...quizzed.map(({ screen: name, input }, index) =>
        screen(name, (display) => quiz(display, counted("quiz", quizzed, index), study, input)),
      ),
      ...quizzed.map(({ screen: name, input }) =>
        screen(
          `${name}-again`,
          (display) => quiz(display, `${title}: one that you missed`, study, input),
          () => responseTo(name) !== studied(study, input).output.join(" "),
        ),
      ),
      reading("test", "Now translate some strings, most of them new. You won't be told whether you are right."),
      ...test.map(({ screen: name, input }, index) =>
        screen(name, (display) => question(display, counted("string", test, index), study, ...translate(input))),
      ),
    ];
  }

  return [
    screen("consent", (display) => {
      const text = element("p", { className: "consent" }, consent);
      return page(display, "Consent", [text, paragraph("If you don't agree, close this page.")], "I agree");
    }),
    screen("instructions", (display) => instructions(display, parts.length)),
    screen("practice", practice),
    ...parts.map((part, at) => ({ timeline: screensOf(part, at), on_timeline_finish: () => void send() })),
    screen("comment", comment),
  ];
}

async function run(display) {
  const link = new URLSearchParams(location.search);
  const participant = Number(link.get("participant"));
  link.delete("participant");
  const study = JSON.parse(await load("study.json", "It could not be loaded. Open it from a web server."));
  const consent = await load("consent.txt", "The researcher must put the consent text in consent.txt, in UTF-8.");
  const parts = JSON.parse(
    await load(`parts/${participant}.json`, "Use the whole link that you were given, with its ?participant= number."),
  );

  const recruiter = `${link}` && `?${link}`; // as one piece of text, so that an id keeps its zeros
  const key = `${study.id} ${participant} ${recruiter}`;
  const kept = JSON.parse(localStorage.getItem(key) ?? "[]");
  const sitting = kept[0]?.sitting ?? `s${Date.now().toString(36)}`;
  const filename = `${study.id}-p${participant}-${sitting}`;
  const footer = document.getElementById("footer");
  const offerStop = () => footer.replaceChildren(button(() => end(false), "Stop, and save my answers"));
  const jsPsych = initJsPsych({
    display_element: display,
    on_data_update: () => {
      localStorage.setItem(key, data.json());
      offerStop();
    },
  });
  const data = jsPsych.data.get();
  kept.forEach((row) => data.push(row));
  // The id comes last, so that a row that was cut short can be told from a whole one.
  jsPsych.data.addProperties({ participant: `p${participant}`, sitting, recruiter, version: study.version, study: study.id });

  let sending = Promise.resolve(false);
  /** One at a time, so that a shorter file never arrives after a longer. Resolves to whether it arrived. */
  function send() {
    const post = async () => {
      const body = JSON.stringify({ filename, filedata: data.csv() });
      const headers = { "Content-Type": "application/json" };
      const reply = await fetch(study.data_url, { method: "POST", headers, body, signal: AbortSignal.timeout(10_000) });
      return reply.ok && !reply.redirected;
    };
    return (sending = sending.then(() => Boolean(study.data_url) && post()).catch(() => false));
  }

  async function end(finished) {
    footer.replaceChildren();
    show(display, "Saving…");
    const sent = await send();
    const href = study.completion_url?.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(link.get(name) ?? ""));
    // The link leads away, so it waits until the answers are safe.
    const completion = element("a", { href, hidden: !sent }, "Complete the study");
    const download = () => {
      data.localSave("csv", `${filename}.csv`);
      completion.hidden = false;
    };
    const retry = study.data_url && !sent ? button(() => end(finished), "Try sending again") : "";
    const unsent = "Your answers have not been sent. Please download them, and give the file to the researcher.";
    show(
      display,
      finished ? "Thank you" : "You have stopped",
      paragraph(sent ? "Your answers were sent. You may keep a copy." : unsent),
      element("div", { className: "controls" }, button(download, "Download my answers"), retry),
      paragraph(finished ? (href ? completion : "") : button(() => location.reload(), "Go on with the study")),
    );
  }

  if (kept.length) offerStop();
  const responseTo = (screen) => data.filter({ screen }).values()[0]?.response;
  await jsPsych.run(timelineOf(consent, parts, { responseTo, send }));
  await end(true);
}

const screenElement = document.getElementById("screen");
run(screenElement).catch((error) => show(screenElement, "This study can't run", paragraph(error.message)));

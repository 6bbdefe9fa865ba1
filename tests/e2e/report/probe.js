// What the tests' scripts use to work a page as a reader would. It runs before the page's own scripts.
const problems = [];
addEventListener("error", (event) => problems.push(event.message ?? "a resource failed to load"), true);
addEventListener("securitypolicyviolation", (event) => problems.push(`fetches ${event.blockedURI}`));

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const texts = (selector) => all(selector).map((element) => element.textContent.trim().replace(/\s+/g, " "));
const settle = () => new Promise((resolve) => setTimeout(resolve, 20));

async function click(element) {
  element.click();
  await settle();
}

async function type(selector, text) {
  one(selector).value = text;
  one(selector).dispatchEvent(new Event("input", { bubbles: true }));
  await settle();
}

// The place of the middle of an item, on the first timeline.
function placeOf(trackLabel, index) {
  const [{ timeline, view, canvas, plotWidth, span }] = timelineViews;
  const item = timeline.tracks.find((track) => track.label === trackLabel).items[index];
  return [LABEL_WIDTH + (((item.start + item.end) / 2 - view.start) / span) * plotWidth, item.top + 2, canvas];
}

// How far from grey a pixel is.
function chromaAt([x, y, canvas]) {
  const [red, green, blue] = canvas.getContext("2d").getImageData(x, y, 1, 1).data;
  return Math.max(red, green, blue) - Math.min(red, green, blue);
}

async function pointAt([x, y, canvas], kind = "pointermove") {
  const { left, top } = canvas.getBoundingClientRect();
  canvas.dispatchEvent(new MouseEvent(kind, { clientX: left + x, clientY: top + y, bubbles: true }));
  await settle();
}

function probe(script) {
  addEventListener("load", async () => {
    const value = await script().catch((error) => problems.push(String(error)));
    const answer = document.createElement("pre");
    answer.id = "answer";
    const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
    answer.textContent = JSON.stringify({ problems, value }).replace(/[<>&\u00a0]/g, escape);
    document.body.append(answer);
  });
}

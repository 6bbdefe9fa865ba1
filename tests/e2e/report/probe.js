// What the tests use to look at a page. It runs before the page's own scripts, and changes nothing but the scrolling.
const problems = [];
addEventListener("error", (event) => problems.push(event.message ?? "a resource failed to load"), true);
addEventListener("securitypolicyviolation", (event) => problems.push(`fetches ${event.blockedURI}`));

const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const texts = (selector) => all(selector).map((element) => element.textContent.trim().replace(/\s+/g, " "));
const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
const settle = () => frame().then(frame);

function one(selector, text = "") {
  const found = all(selector).find((element) => element.textContent.includes(text));
  if (!found) throw new Error(`${selector} has no "${text}", but: ${texts(selector).join(" | ")}`);
  return found;
}

async function middleOf(element) {
  element.scrollIntoView({ block: "center", inline: "center" });
  await settle();
  const { left, top, width, height } = element.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

// The place in the window of a time on a track of the first visible timeline.
async function placeOf(trackLabel, microseconds) {
  const { timeline, view, canvas, plotWidth, span } = timelineOf(one(".timeline"));
  await middleOf(canvas);
  const { right, top } = canvas.getBoundingClientRect();
  const track = timeline.tracks.find(({ label }) => label === trackLabel);
  return [right - ((view.end - 1000 * microseconds) / span) * plotWidth, top + track.top + 3];
}

function pixelsOf(canvas, [x, y], width, height) {
  const { left, top } = canvas.getBoundingClientRect();
  const { data } = canvas.getContext("2d").getImageData(x - left, y - top, width, height);
  return Array.from({ length: width * height }, (_, index) => [...data.slice(4 * index, 4 * index + 3)]);
}

// Whether the timeline is far from grey at a time on a track.
async function isVivid(trackLabel, microseconds) {
  const [pixel] = pixelsOf(one("canvas.tracks"), await placeOf(trackLabel, microseconds), 1, 1);
  return Math.max(...pixel) - Math.min(...pixel) > 80;
}

// The share of a track's pixels, for 100 from a time on, that are more blue than red.
async function blueShare(trackLabel, microseconds) {
  const [x, y] = await placeOf(trackLabel, microseconds);
  const pixels = pixelsOf(one("canvas.tracks"), [x, y - 3], 100, 19);
  return pixels.filter(([red, , blue]) => blue > red).length / pixels.length;
}

// What sticks out of its card or of the window, and the headings that something is printed over.
function layoutFaults() {
  const box = (element) => element.getBoundingClientRect();
  const isOutside = (element) => box(element).right > box(element.closest(".card")).right + 1;
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const isOverprinted = (heading) => {
    const text = document.createRange();
    text.selectNodeContents(heading);
    return [...heading.parentElement.children].some((other) => other !== heading && meet(box(text), box(other)));
  };
  const faults = [...all(".card *:not(.scroll *, svg *, option)").filter(isOutside), ...all(".heading h2").filter(isOverprinted)];
  const { scrollWidth, clientWidth } = document.documentElement;
  return [...faults.map((element) => element.outerHTML.slice(0, 80)), ...(scrollWidth > clientWidth ? ["the page"] : [])];
}


// Ties the page of a trace together: the chooser of a recording, and all that leads to a timeline.
const timelineViews = new Map();
const recordingChooser = document.getElementById("recording");

// The timeline of the recording or the job that `element` is in. It is read when it is first needed.
function timelineOf(element) {
  const section = element.closest(".recording, .job").querySelector(".timeline");
  if (!timelineViews.has(section)) timelineViews.set(section, new TimelineView(section));
  return timelineViews.get(section);
}

function showChosenRecording() {
  for (const recording of document.querySelectorAll(".recording")) {
    recording.hidden = recordingChooser !== null && recording.dataset.recording !== recordingChooser.value;
    if (!recording.hidden) timelineOf(recording).paint();
  }
}

// A click anywhere in a row counts for its button, unless it opens a name or selects some text.
function followLink({ target }) {
  const isForText = target.closest("details, a, input") || !getSelection().isCollapsed;
  const link = target.closest(".goto") ?? (isForText ? null : target.closest("tr, li")?.querySelector(".goto"));
  if (!link) return;
  const { place, recording } = link.dataset;
  if (place) {
    const [start, end, track] = place.split(" ").map(Number);
    return timelineOf(link).goTo({ start, end, track });
  }
  recordingChooser.value = recording;
  showChosenRecording();
  recordingChooser.focus({ preventScroll: true });
  recordingChooser.closest(".chooser").scrollIntoView();
}

document.querySelector("main").addEventListener("click", followLink);
addEventListener("goto", ({ target, detail }) => timelineOf(target).goTo(detail));
for (const element of document.querySelectorAll(".figure.rank-steps")) new RankSteps(element);
for (const job of document.querySelectorAll(".job")) timelineOf(job).paint();
if (recordingChooser) follow(recordingChooser, showChosenRecording);
showChosenRecording();

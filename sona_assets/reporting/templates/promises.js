// Searches the threads, and keeps the query and the open threads in the history entry, for Back.
const normaliseText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[’‘]/g, "'").toLowerCase();
const queryInput = document.getElementById("query");
const threads = [...document.querySelectorAll(".thread")].map((element) => ({
  element,
  id: element.querySelector("ol").id,
  text: normaliseText(`${element.querySelector("summary").textContent} ${element.querySelector("ol").textContent}`),
}));

function listVisibleThreads() {
  return threads.filter(({ element }) => element.checkVisibility());
}

function filterThreads() {
  const words = normaliseText(queryInput.value).match(/[^\s"“”]+/g) ?? [];
  for (const { element, text } of threads) element.hidden = !words.every((word) => text.includes(word));
  const visibleCount = listVisibleThreads().length;
  const filters = [document.querySelector("[name=speaker][id]:checked")?.labels[0].textContent.trim(), ...words];
  document.getElementById("match-count").textContent = filters.some(Boolean)
    ? `Showing ${visibleCount} of ${threads.length}, for: ${filters.filter(Boolean).join(", ")}`
    : "";
}

function saveState() {
  const openIds = threads.filter(({ element }) => element.open).map(({ id }) => id);
  const state = { query: queryInput.value, openIds };
  // Browsers limit the rate of replaceState, and "Open all" fires one event per thread.
  if (JSON.stringify(state) !== JSON.stringify(history.state)) history.replaceState(state, "");
}

function openLinkedThread() {
  const element = threads.find(({ id }) => `#${id}` === location.hash)?.element;
  if (!element) return;
  if (!element.checkVisibility()) {
    queryInput.value = "";
    document.querySelector("[name=speaker]").checked = true;
    filterThreads();
  }
  element.open = true;
  element.scrollIntoView();
}

document.getElementById("controls").hidden = false;
if (history.state) {
  queryInput.value = history.state.query;
  for (const { element, id } of threads) element.open = history.state.openIds.includes(id);
  filterThreads();
} else {
  openLinkedThread();
}
for (const [buttonId, isOpen] of [["open-all", true], ["close-all", false]]) {
  document.getElementById(buttonId).addEventListener("click", () => {
    for (const { element } of listVisibleThreads()) element.open = isOpen;
  });
}
// The browser restores the selected speaker after this script has run.
addEventListener("pageshow", () => setTimeout(filterThreads));
addEventListener("input", () => {
  filterThreads();
  saveState();
});
addEventListener("hashchange", () => {
  openLinkedThread();
  saveState();
});
addEventListener("toggle", saveState, { capture: true });

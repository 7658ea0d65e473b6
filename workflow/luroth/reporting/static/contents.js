// The table of contents highlights the current section, and closes when a link is clicked.

const contents = document.querySelector("#contents");
const entries = [...contents.querySelectorAll("a")];

function highlightCurrentSection() {
  const getTargetTop = (entry) => document.getElementById(entry.getAttribute("href").slice(1)).getBoundingClientRect().top;
  const currentEntry = entries.findLast((entry) => getTargetTop(entry) < innerHeight / 3);
  for (const entry of entries) entry.ariaCurrent = entry === currentEntry ? "location" : null;
}

contents.addEventListener("click", (event) => event.target.closest("a") && contents.togglePopover(false));
addEventListener("scroll", highlightCurrentSection, { passive: true });

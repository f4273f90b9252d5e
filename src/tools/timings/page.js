const element = (id) => document.getElementById(id);
const [view, timeline] = [element("view"), element("timeline")];

element("zoom").addEventListener("input", ({ target }) => {
  const middle = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
  timeline.style.width = `${100 * 2 ** target.value}%`;
  view.scrollLeft = middle * view.scrollWidth - view.clientWidth / 2;
});

element("find").addEventListener("input", ({ target }) => {
  for (const step of timeline.querySelectorAll(".step")) {
    step.classList.toggle("faded", !step.title.toLowerCase().includes(target.value.toLowerCase()));
  }
});

for (const kind of ["pointerover", "focusin"]) {
  timeline.addEventListener(kind, ({ target }) => {
    if (target.title) element("detail").textContent = target.title;
  });
}

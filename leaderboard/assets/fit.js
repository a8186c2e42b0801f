// Gives each table the roomiest layout in which no column is cut off. How wide a table is depends on its names, its
// chosen columns and the reader's fonts, so it is measured. The style sheet says what each layout is.
const LAYOUTS = ["roomy", "tight", "wrapped"];

function fitTables(root) {
  for (const box of root.querySelectorAll(".scroll")) {
    const scrolled = box.scrollLeft;
    LAYOUTS.find((layout) => {
      box.dataset.layout = layout;
      return box.scrollWidth <= box.clientWidth;
    });
    box.scrollLeft = scrolled;
  }
}

function keepTablesFitted(root) {
  window.addEventListener("resize", () => fitTables(root));
  root.addEventListener("toggle", () => fitTables(root), { capture: true });
}
